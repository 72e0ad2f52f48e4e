// A tabu search from each member of a population. `tabu.rs` has the rules, and `cpu.rs` explains the tables.
//
// A block is one warp, and has one member, whose tables are in shared memory. To score moves, each thread
// takes four places, as the bytes of a word. To change the tables, each takes a mark of the ruler that is in
// focus.

#include "warp.cuh"

typedef unsigned char u8;
typedef unsigned int u32;

constexpr u32 NO_MOVE = (BIAS + MAX_RISE) << NAME_BITS, NONE = ~0u;
// The places that a warp scores at once.
constexpr u32 STRIDE = 4 * warp::LANES;

struct Tabu {
    u32 order, rulers, limit, iterations;
};

struct TabuList {
    u32 last_moved = NONE;
    // Each of the first SLOTS threads keeps one place that was left, below its ruler.
    u32 left = NONE;
    u32 scramble = 0;
};

extern __shared__ u32 memory[];

u8& byte(u32 at) { return reinterpret_cast<u8*>(memory)[at]; }

// The four bytes from `at`, which need not be aligned.
u32 four_bytes(u32 at) { return __funnelshift_r(memory[at / 4], memory[at / 4 + 1], 8 * at); }

u32 draw(u32& state) {
    state = state * 747796405u + 2891336453u;
    u32 word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return word >> 22 ^ word;
}

u32 warp_min(u32 value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(warp::ALL, value);
#else
    for (u32 apart = warp::LANES / 2; apart > 0; apart /= 2)
        value = min(value, warp::from(value, warp::lane() ^ apart));
    return value;
#endif
}

class Tables {
    const Tabu tabu;
    const u32 width;
    // Where each table has the entry for 0, in bytes. With the marks, they take TABLE_WIDTHS widths and a
    // word a mark.
    const u32 all = width, own = 3 * width, sums = 4 * width, middles = 6 * width, mirrored = 9 * width,
              halved = 10 * width, added = 13 * width;
    u32 focus = 0;

    bool has_mark() const { return warp::lane() < tabu.order; }
    u32* ruler(u32 index) const { return marks() + index * tabu.order; }
    u32 halved_at(u32 parity) const { return halved + width / 2 + parity * (width + width / 2); }

    // Counts the focused ruler's mark `index` in or out, with its pairs with the first `others`. `all`
    // changes by `in_all`, and the other tables by `sign`.
    void count(u32 index, u32 others, int sign, int in_all) {
        bool is_paired = warp::lane() < others && warp::lane() != index;
        u32 mark = ruler(focus)[index], other = is_paired ? ruler(focus)[warp::lane()] : mark;
        if (is_paired) {
            byte(all + mark - other) += in_all;
            byte(own + mark - other) += sign;
            byte(sums + mark + other) += 2 * sign;
            if ((mark + other) % 2 == 0) byte(middles + (mark + other) / 2) += sign;
        }
        // Marks that are equally far to each side have the same two entries.
        warp::sync();
        if (is_paired) {
            byte(all + other - mark) += in_all;
            byte(own + other - mark) += sign;
        } else if (warp::lane() == index) {
            byte(sums + 2 * mark) += sign;
            byte(mirrored - mark) += sign;
            byte(halved_at(mark % 2) + mark / 2) += sign;
        }
        warp::sync();
    }

    void count_focus(int sign, int in_all) {
        for (u32 index = 0; index < tabu.order; index++) count(index, index, sign, in_all);
    }

    void focus_on(u32 index) {
        if (index == focus) return;
        count_focus(-1, 0);
        focus = index;
        count_focus(1, 0);
    }

    bool has_repeat(u32 index) const {
        bool found = false;
        for (u32 other = 0; has_mark() && other < warp::lane(); other++) {
            found |= byte(all + ruler(index)[warp::lane()] - ruler(index)[other]) > 1;
        }
        return warp::any(found);
    }

    // Fills `added`, and returns how much the cost falls without this thread's mark.
    u32 sum_added(const TabuList& tabu_list) {
        for (u32 place = 4 * warp::lane(); place < width; place += STRIDE) {
            u32 sum = memory[(middles + place) / 4];
#pragma unroll 4
            for (u32 index = 0; index < tabu.order; index++)
                sum += four_bytes(all + place - ruler(focus)[index]);
            memory[(added + place) / 4] = sum;
        }
        warp::sync();
        u32 relief = 0;
        if (has_mark()) {
            u32 mark = ruler(focus)[warp::lane()];
            relief = byte(added + mark) - (tabu.order - 1) - 2 * byte(middles + mark);
            byte(added + mark) = BARRED;
        }
        for (u32 place = tabu.limit + 1 + warp::lane(); place < width; place += warp::LANES)
            byte(added + place) = BARRED;
        // A place that was left is free until its slot is overwritten, so no two threads write the same byte.
        if (tabu_list.left >> PLACE_BITS == focus) byte(added + tabu_list.left % (1 << PLACE_BITS)) = BARRED;
        warp::sync();
        return relief;
    }

    // The best of `best` and this thread's moves of the ruler in focus.
    u32 best_in_focus(const TabuList& tabu_list, u32 best) {
        u32 relief = sum_added(tabu_list), first = focus * tabu.order;
        for (u32 movers = warp::ballot(relief > 0 && first + warp::lane() != tabu_list.last_moved); movers;) {
            u32 index = warp::pop(movers), x = ruler(focus)[index];
            u32 base = (BIAS - warp::from(relief, index)) << NAME_BITS;
            for (u32 place = 4 * warp::lane(); place < width; place += STRIDE) {
                // Each byte's result is in range, so the carries between bytes cancel.
                u32 scores = memory[(added + place) / 4] + four_bytes(mirrored + place - 2 * x) -
                             four_bytes(all + place - x) - four_bytes(own + place - x) -
                             four_bytes(sums + place + x) -
                             four_bytes(halved_at(x % 2) + place - (x + 1) / 2);
                u32 name = ((first + index) << PLACE_BITS | place) ^ tabu_list.scramble;
#pragma unroll
                for (u32 next = 0; next < 4; next++) {
                    best = min(best, base + ((scores >> 8 * next & 255) << NAME_BITS) + (name ^ next));
                }
            }
        }
        warp::sync();
        return best;
    }

public:
    Tables(Tabu tabu, const u32* start) : tabu(tabu), width((tabu.limit / STRIDE + 1) * STRIDE) {
        for (u32 word = warp::lane(); word < TABLE_WIDTHS * width / 4; word += warp::LANES) memory[word] = 0;
        for (u32 mark = warp::lane(); mark < tabu.rulers * tabu.order; mark += warp::LANES)
            marks()[mark] = start[mark];
        warp::sync();
        count_focus(1, 1);
        while (focus + 1 < tabu.rulers) {
            count_focus(-1, 0);
            focus++;
            count_focus(1, 1);
        }
    }

    u32* marks() const { return memory + TABLE_WIDTHS * width / 4; }

    u32 cost() const {
        u32 twice = 0;
        for (u32 at = all + warp::lane(); at < all + width; at += warp::LANES)
            twice += byte(at) * (byte(at) - 1);
        return warp::sum(twice) / 2;
    }

    u32 best_move(const TabuList& tabu_list) {
        u32 best = NO_MOVE;
        for (u32 index = 0; index < tabu.rulers; index++) {
            if (index != focus && !has_repeat(index)) continue;
            focus_on(index);
            best = best_in_focus(tabu_list, best);
        }
        return warp_min(best);
    }

    // Moves `mark` to `place`, and returns the place that it left, below its ruler.
    u32 shift(u32 mark, u32 place) {
        focus_on(mark / tabu.order);
        u32 index = mark - focus * tabu.order, left = marks()[mark];
        count(index, tabu.order, -1, -1);
        if (warp::lane() == 0) marks()[mark] = place;
        warp::sync();
        count(index, tabu.order, 1, 1);
        return focus << PLACE_BITS | left;
    }
};

// A member is its seed and then its marks. Its cost takes the place of the seed.
extern "C" __global__ void __launch_bounds__(warp::LANES, 32) improve(Tabu tabu, u32* members) {
    u32 count = tabu.rulers * tabu.order;
    u32* member = members + blockIdx.x * (count + 1);
    u32 state = member[0];
    Tables tables(tabu, member + 1);
    TabuList tabu_list;
    u32 cost = tables.cost(), least = cost;
    for (u32 iteration = 0; iteration < tabu.iterations && cost > 0; iteration++) {
        u32 random = draw(state);
        bool has_slot = warp::lane() == (random >> NAME_BITS) % SLOTS;
        tabu_list.scramble = random % (1 << NAME_BITS);
        u32 chosen = tables.best_move(tabu_list), left = NONE;
        tabu_list.last_moved = NONE;
        if (chosen != NO_MOVE) {
            u32 name = (chosen ^ tabu_list.scramble) % (1 << NAME_BITS);
            tabu_list.last_moved = name >> PLACE_BITS;
            left = tables.shift(tabu_list.last_moved, name % (1 << PLACE_BITS));
            cost += (chosen >> NAME_BITS) - BIAS;
            if (cost <= least) {
                least = cost;
                for (u32 mark = warp::lane(); mark < count; mark += warp::LANES)
                    member[1 + mark] = tables.marks()[mark];
            }
        }
        if (has_slot) tabu_list.left = left;
    }
    if (warp::lane() == 0) member[0] = least;
}
