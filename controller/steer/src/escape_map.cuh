// The twin of escape_map.rs. Every thread of a warp holds the same `EscapeMap`, and calls it with the same
// arguments. Only `spot`, `place` and the tolls may be asked for by one thread.
#pragma once

#include "sweep.cuh"
#include "warp.cuh"

namespace escape {

constexpr u32 NO_CELL = ~0u;

inline bool is_inner(u32 line) { return line - BORDER < SIDE - 2 * BORDER; }

inline u32 cell_at(Point spot) {
    u32 x = whole(spot.x), y = whole(spot.y);
    return is_inner(x) && is_inner(y) ? y * SIDE + x : NO_CELL;
}

inline Point middle(u32 cell) { return {cell % SIDE + 0.5f, cell / SIDE + 0.5f}; }

// Rust's `saturating_sub`.
inline u32 less(u32 from, u32 taken) { return from > taken ? from - taken : 0; }

// A bit for each cell. The spare word lets any be read as half of a pair.
struct alignas(16) Cells {
    u32 words[SIDE * SIDE / 32 + 1];
};

struct Placing {
    Point origin;
    float cell_m;
};

struct EscapeMap {
    Placing& placing;
    Cells& marks;

    void reset(float cell_m, Point centre) {
        float half_m = 0.5f * SIDE * cell_m;
        placing = {centre - Point{half_m, half_m}, cell_m};
        erase();
    }

    void erase() {
        warp::sync();
        for (u32 word = warp::lane(); word <= SIDE * SIDE / 32; word += warp::LANES) marks.words[word] = 0;
        warp::sync();
    }

    Point spot(Point place) const { return (place - placing.origin) * (1.0f / placing.cell_m); }
    Point place(Point spot) const { return placing.origin + spot * placing.cell_m; }

    bool follow(Point robot) {
        auto bytes = [](float cells) { return int(whole(cells + 8.0f) / 8); };
        auto shift = [&](float at) { return bytes(at - (SIDE - MARGIN)) - bytes(MARGIN - at); };
        int right = shift(spot(robot).x), up = shift(spot(robot).y);
        if (right == 0 && up == 0) return false;
        placing.origin = place(Point{(float)right, (float)up} * 8.0f);
        bool is_upward = up > 0 || (up == 0 && right > 0);
        unsigned char* all = (unsigned char*)marks.words;
        static_assert(SIDE * ROW_BYTES % warp::LANES == 0);
#pragma unroll 1
        for (u32 count = warp::lane(); count < SIDE * ROW_BYTES; count += warp::LANES) {
            u32 to = is_upward ? count : SIDE * ROW_BYTES - 1 - count;
            u32 column = to % ROW_BYTES + right, row = to / ROW_BYTES + 8 * max(-99, min(up, 99));
            unsigned char byte = column < ROW_BYTES && row < SIDE ? all[row * ROW_BYTES + column] : 0;
            warp::sync();
            all[to] = byte;
        }
        warp::sync();
        return true;
    }

    // Each thread may give a spot of its own, and one that gives (0, 0) changes nothing.
    void set(Point spot, bool is_marked) {
        warp::sync();
        u32 cell = cell_at(spot);
        if (cell != NO_CELL && is_marked) atomicOr(marks.words + cell / 32, 1u << cell % 32);
        if (cell != NO_CELL && !is_marked) atomicAnd(marks.words + cell / 32, ~(1u << cell % 32));
        warp::sync();
    }

    // Thread `i` gives sector `i`, and whether that moves. `depths` is scratch, with room for each.
    void observe(const Footprint& footprint, Frame body, Sector sector, bool is_moving, float reach_m,
                 u32 parity, float* depths) {
        float per_m = 1.0f / placing.cell_m, gap_m = sector.range.metres(), depth = 0.0f;
        u32 reach = whole(reach_m * per_m + 0.5f);
        body.origin = spot(body.origin);
        Point hit = {};
        if (warp::lane() < SECTORS && gap_m < reach_m) {
            Point along = Point::toward(sector.bearing_rad);
            float far_m = gap_m + footprint.radius_m;
            depth = (far_m + (gap_m - footprint.gap(along * far_m))) * per_m;
            if (!is_moving) hit = body.to_outer(along * depth);
        } else if (sector.range.bits != Range::UNKNOWN) {
            depth = reach_m * per_m;
        }
        if (warp::lane() < SECTORS) depths[warp::lane()] = depth;
        warp::sync();

        u32 x = min(whole(body.origin.x), SIDE), y = min(whole(body.origin.y), SIDE);
        u32 first_column = less(x, reach) / 8, end_column = min((x + reach) / 8 + 1, ROW_BYTES);
        u32 first_row = (less(y, reach) & ~1u) | parity, end_row = min(y + reach + 1, SIDE);
        u32 columns = less(end_column, first_column), rows = (less(end_row, first_row) + 1) / 2;
#pragma unroll 1
        for (u32 item = warp::lane(); item < rows * columns; item += warp::LANES) {
            u32 at = (first_row + item / columns * 2) * ROW_BYTES + first_column + item % columns;
            unsigned char& byte = ((unsigned char*)marks.words)[at];
            for (u32 bits = byte; bits;) {
                u32 bit = warp::pop(bits);
                Point mark = body.to_inner(middle(8 * at + bit));
                u32 first = Sector::index_of(wrap_angle(quick_bearing(mark) - 0.5f * Sector::WIDTH_RAD));
                if (mark.norm() < depths[first] && mark.norm() < depths[(first + 1) % SECTORS])
                    byte &= ~(1u << bit);
            }
        }
        set(hit, true);
    }

    u32 toll(u32 cell) const {
        u32 first = cell - 2 * SIDE - 2, near = 0;
        static_assert(SIDE % 32 == 0);
        for (u32 row = 0; row < 5; row++) {
            const u32* pair = marks.words + first / 32 + row * (SIDE / 32);
            near |= (__funnelshift_r(pair[0], pair[1], first) & 31) << 5 * row;
        }
        auto spans = [&](u32 one, u32 other) {
            return (near & one) && (near & other) && (near & (one | other) & RING_1);
        };
        if (near == 0) return 0;
        if ((near & RING_0) || spans(LEFT, LEFT << 2) || spans(BELOW, BELOW << 10)) return BLOCKED;
        if (near & RING_1) return TOUCHING;
        if (near & RING_2) return TIGHT;
        return near & RING_4 ? CRAMPED : near & RING_5 ? NEAR : ROOMY;
    }

    u32 toll_at(Point spot) const { return cell_at(spot) == NO_CELL ? 0 : toll(cell_at(spot)); }

    bool is_open(Point from, Point to, float skipped, u32 max_toll) const {
        float length = (to - from).norm();
        Point step = (to - from) * (1.0f / length);
#pragma unroll 1
        for (float first = skipped; first < length && first < SIDE; first += warp::LANES) {
            float along = first + warp::lane();
            if (warp::any(along < length && along < SIDE && toll_at(from + step * along) > max_toll))
                return false;
        }
        return true;
    }
};

}  // namespace escape
