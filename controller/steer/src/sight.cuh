// The twin of sight.rs. Each thread draws the two edges of one bundle at a time. The edges only
// flip bits, so their order does not matter.
#pragma once

#include "sweep.cuh"
#include "warp.cuh"

// Rust's `u128`.
struct alignas(16) Row {
    u64 low, high;

    Row operator&(Row other) const { return {low & other.low, high & other.high}; }
    Row operator|(Row other) const { return {low | other.low, high | other.high}; }
    Row operator~() const { return {~low, ~high}; }

    // Shifts by less than 128.
    Row operator<<(u32 by) const {
        return by >= 64 ? Row{0, low << (by - 64)} : Row{low << by, high << by | low >> 1 >> (63 - by)};
    }
    Row operator>>(u32 by) const {
        return by >= 64 ? Row{high >> (by - 64), 0} : Row{low >> by | high << 1 << (63 - by), high >> by};
    }
};

// It lives in shared memory.
struct Sight {
    static constexpr u32 OWN_ROWS = 2;

    // `seen` holds the crossings until the whole polygon is drawn.
    Row seen[POINTS], hits[POINTS];

    static u32 next_line(float x) { return min(whole(x + 1.0f), POINTS); }
    static u32* word(Row* rows, u32 column, u32 row) { return (u32*)rows + 4 * row + column / 32; }

    // Each thread draws the first rows of its own edge. Then all draw the rest of each long edge.
    void lines(Point from, Point to) {
        u32 from_row = next_line(from.y), to_row = next_line(to.y);
        struct Edge {
            u32 row, rows;
            float start, slope;
        } own = {min(from_row, to_row), max(from_row, to_row) - min(from_row, to_row)};
        if (!warp::any(own.rows > 0)) return;
        // Dividing by zero is slow.
        own.slope = (own.rows > 0 ? to.x - from.x : 1.0f) / (own.rows > 0 ? to.y - from.y : 1.0f);
        own.start = from.x + (own.row - from.y) * own.slope + 1.0f;
        auto cross = [&](const Edge& edge, u32 rows) {
            u32 column = whole(edge.start + rows * edge.slope);
            if (rows < edge.rows && column < POINTS)
                atomicXor(word(seen, column, edge.row + rows), 1u << column % 32);
        };
        for (u32 rows = 0; rows < OWN_ROWS; rows++) cross(own, rows);
        for (u32 owners = warp::ballot(own.rows > OWN_ROWS); owners;) {
            Edge edge = warp::from(own, warp::pop(owners));
#pragma unroll 1
            for (u32 rows = OWN_ROWS; rows < edge.rows; rows += warp::LANES) cross(edge, rows + warp::lane());
        }
    }

    void mark(Point at) {
        u32 column = whole(at.x + 1.0f) - 1, row = whole(at.y + 1.0f) - 1;
        if (column < POINTS && row < POINTS) atomicOr(word(hits, column, row), 1u << column % 32);
    }

    // All threads call `note` together, each with the index and the ending of a bundle.
    template <class Note>
    void draw(const Sweep& sweep, const Footprint& footprint, Point corner, float spacing_m, Note note) {
        for (u32 row = warp::lane(); row < POINTS; row += warp::LANES) seen[row] = hits[row] = {};
        warp::sync();
        float scale = 1.0f / spacing_m;
        Frame frame = {(sweep.body.origin - corner) * scale, sweep.body.heading * scale};
        struct Pen {
            Point at;
            float seen_m;
        };
        Point start = frame.to_outer(sweep.beams.mount);
        float horizon = HORIZON + (start - Point{HORIZON, HORIZON}).norm();
        float farthest_m = spacing_m * fminf(horizon, 2.0f / fabsf(sweep.beams.step_rad));
        Pen last = {start, 0.0f};
        // One bundle more, along the first and seeing nothing, closes the polygon.
        for (u32 first = 0; first <= sweep.beams.bundles; first += warp::LANES) {
            u32 index = first + warp::lane();
            Bundle bundle = sweep.bundle(index < sweep.beams.bundles ? index : 0, footprint);
            if (index >= sweep.beams.bundles) {
                bundle.seen_m = 0.0f;
                bundle.ending.gap = {Range::UNKNOWN};
            }
            Point along = bundle.direction.rotated(frame.heading), hit = frame.to_outer(bundle.ending.point);
            float seen_m = fminf(bundle.seen_m, farthest_m);
            Pen own = {start + along * seen_m, seen_m};
            Pen before =
                warp::from(warp::lane() == warp::LANES - 1 ? last : own, (warp::lane() - 1) % warp::LANES);
            last = own;
            lines(before.at, start + along * before.seen_m);
            lines(start + along * before.seen_m, own.at);
            if (bundle.ending.is_hit() && (hit - start).dot(hit - start) < horizon * horizon) mark(hit);
            note(index, bundle.ending);
        }
        warp::sync();
        for (u32 row = warp::lane(); row < POINTS; row += warp::LANES) {
            Row odd = seen[row];
            for (u32 shift = 1; shift < 64; shift *= 2)
                odd = {odd.low ^ odd.low << shift, odd.high ^ odd.high << shift};
            seen[row] = {odd.low, odd.high ^ (0 - (odd.low >> 63))};
        }
        warp::sync();
    }
};
