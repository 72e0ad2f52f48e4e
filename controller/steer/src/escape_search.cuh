// The twin of escape_search.rs. Every thread of a warp holds the same `Search`. Eight of them look at a
// cell's neighbours, and the first keeps the queue.
#pragma once

#include "escape_map.cuh"

namespace escape {

struct alignas(16) SearchRoom {
    u32 steps[SIDE * SIDE / 8];
    u32 queue[QUEUE];
};

struct SearchState {
    u32 queued, start;
    int goal_x, goal_y;
    u32 within;
};

enum class Progress { SEARCHING, FOUND, FAILED };

// Rust's `STEPS`, each plus 1 in a hexadecimal digit.
inline int step_right(u32 step) { return int(0x20021012u >> 4 * step & 3) - 1; }
inline int step_up(u32 step) { return int(0x00220121u >> 4 * step & 3) - 1; }

inline u32 weighted(u32 distance) { return distance + distance / 4; }

struct Search {
    SearchState& state;
    SearchRoom& room;

    void begin(u32 start, Point here, Point goal, float within) {
        goal = here + (goal - here) * fminf(MAX_GOAL_CELLS / (goal - here).norm(), 1.0f);
        state = {0, start, __float2int_rz(goal.x), __float2int_rz(goal.y),
                 max(whole(STRAIGHT * within), DIAGONAL)};
        warp::sync();
        for (u32 word = warp::lane(); word < SIDE * SIDE / 8; word += warp::LANES) room.steps[word] = 0;
        warp::sync();
        if (warp::lane() == 0) reach(start, 0);
        push(entry_of(weighted(distance(start % SIDE, start / SIDE)), start));
    }

    u32 distance(int x, int y) const {
        u32 across = abs(state.goal_x - x), along = abs(state.goal_y - y);
        return STRAIGHT * max(across, along) + (DIAGONAL - STRAIGHT) * min(across, along);
    }

    u32 step_to(u32 cell) const { return room.steps[cell / 8] >> cell % 8 * 4 & 15; }
    void reach(u32 cell, u32 step) { atomicOr(room.steps + cell / 8, (step + 1) << cell % 8 * 4); }

    u32 before(u32 cell) const {
        u32 step = step_to(cell) - 1;
        return cell == state.start ? NO_CELL : cell - step_right(step) - step_up(step) * SIDE;
    }

    // If it finds the route, `end` is its last cell.
    Progress advance(const EscapeMap& map, u32& end) {
#pragma unroll 1
        for (u32 looked = 0; looked < CELLS_PER_TICK;) {
            if (state.queued == 0) return Progress::FAILED;
            u32 best = pop(), cell = best % (1 << CELL_BITS);
            int x = cell % SIDE, y = cell / SIDE;
            auto leaves = [](int at, int goal) {
                return (goal < at && !is_inner(at - 1)) || (goal > at && !is_inner(at + 1));
            };
            if (distance(x, y) <= state.within || leaves(x, state.goal_x) || leaves(y, state.goal_y)) {
                end = cell;
                return Progress::FOUND;
            }
            looked += 1 + visit(map, x, y, (best >> CELL_BITS) - weighted(distance(x, y)));
        }
        return Progress::SEARCHING;
    }

    // Takes each step from a column and row. Returns how many led to new cells on the map.
    u32 visit(const EscapeMap& map, u32 x, u32 y, u32 cost) {
        u32 step = warp::lane() % 8, entry = 0;
        x += step_right(step);
        y += step_up(step);
        u32 cell = y * SIDE + x;
        warp::sync();
        bool is_new = warp::lane() < 8 && is_inner(x) && is_inner(y) && step_to(cell) == 0;
        bool is_straight = step < 4, is_queued = false;
        warp::sync();
        if (is_new) {
            bool is_on_edge = min(x, y) == BORDER || max(x, y) == SIDE - BORDER - 1;
            u32 toll = is_on_edge ? EDGE_TOLL : map.toll(cell);
            if (is_straight || toll != TOUCHING) {
                reach(cell, step);
                is_queued = toll != BLOCKED;
                cost += toll + (is_straight ? STRAIGHT : DIAGONAL);
                entry = entry_of(cost + weighted(distance(x, y)), cell);
            }
        }
        for (u32 lanes = warp::ballot(is_queued); lanes;) push(warp::from(entry, warp::pop(lanes)));
        return __popc(warp::ballot(is_new));
    }

    static u32 entry_of(u32 estimate, u32 cell) {
        return min(estimate, ~0u >> CELL_BITS) << CELL_BITS | cell;
    }

    void push(u32 entry) {
        u32* queue = room.queue;
        bool is_full = state.queued == QUEUE;
        u32 at = is_full ? QUEUE / 2 + entry % (1 << CELL_BITS) % (QUEUE / 2) : state.queued++;
        if (warp::lane() > 0 || (is_full && queue[at] < entry)) return;
        for (; at > 0 && queue[(at - 1) / 2] > entry; at = (at - 1) / 2) queue[at] = queue[(at - 1) / 2];
        queue[at] = entry;
    }

    u32 pop() {
        u32 *queue = room.queue, best = 0, queued = --state.queued;
        if (warp::lane() == 0) {
            best = queue[0];
            u32 last = queue[queued], at = 0;
            while (2 * at + 2 <= queued) {
                u32 left = queue[2 * at + 1], right = queue[2 * at + 2];
                if (min(left, right) >= last) break;
                queue[at] = min(left, right);
                at = 2 * at + 1 + (right < left);
            }
            queue[at] = last;
        }
        return warp::from(best, 0);
    }
};

}  // namespace escape
