// The twin of sight.rs. Each thread draws the two edges of one bundle at a time. The edges only
// flip bits, so their order does not matter.
#pragma once

#include "bitmap.cuh"
#include "sweep.cuh"

enum class Evidence { EMPTY, SPARSE, DARK, BLIND };

// It lives in shared memory.
struct Sight {
    static constexpr u32 OWN_ROWS = 2;

    // `seen` holds the crossings until the whole polygon is drawn.
    Row seen[POINTS], low[POINTS], high[POINTS];
    u64 hidden[POINTS / 2];
    float proven[MAX_BUNDLES];
    // A queue of the marks that it saw past: the row, the column, and two bits of strength.
    unsigned short passed[2 * warp::LANES];
    Point origin, first;
    float dense, min_range;
    u32 has_doubts;

    Row hits(u32 row) const { return low[row] | high[row]; }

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

    static uint2 cell_at(Point at) { return {whole(at.x + 1.0f) - 1, whole(at.y + 1.0f) - 1}; }

    void mark(const Sweep& sweep, u32 beam, Point hit, Point start, float farthest_m, float horizon) {
        float length_m = sweep.length_m(beam), before_m = sweep.length_m(beam - 1) - length_m,
              after_m = sweep.length_m(beam + 1) - length_m;
        bool is_solid = !sweep.beams.is_cone && (fabsf(before_m) < SOLID_M || fabsf(after_m) < SOLID_M),
             is_far = sweep.beams.is_cone || 2.0f * length_m > farthest_m;
        uint2 cell = cell_at(hit);
        if ((hit - start).dot(hit - start) < horizon * horizon && cell.x < POINTS && cell.y < POINTS) {
            if (is_solid || !is_far) atomicOr(word(low, cell.x, cell.y), 1u << cell.x % 32);
            if (is_solid || is_far) atomicOr(word(high, cell.x, cell.y), 1u << cell.x % 32);
        }
        if (!(before_m > EDGE_M && after_m > EDGE_M)) return;
        float step_m = fminf(before_m, after_m), share = step_m / (length_m + 2.0f * step_m);
        if (share < EDGE_ON || is_far) hide(hit + (start - hit) * fminf(share, EDGE_ON));
    }

    void hide(Point at) {
        uint2 cell = cell_at(at);
        if (cell.x < POINTS && cell.y < POINTS)
            atomicOr((u32*)(hidden + cell.y / 2) + cell.x / 64, 1u << cell.x / 2 % 32);
    }

    void cast_shadow(u32 column, u32 row) {
        Point at = {column + 0.5f, row + 0.5f}, step = (at - origin) * (SHADOW_STEP / (at - origin).norm());
#pragma unroll 1
        for (u32 dot = 0; dot < SHADOW_DOTS; dot++) hide(at = at + step);
    }

    // All threads call `note` together, each with the index and the ending of a bundle.
    template <class Note>
    void draw(const Sweep& sweep, const Footprint& footprint, Point corner, float spacing_m, Note note) {
        warp::sync();
        for (u32 row = warp::lane(); row < POINTS; row += warp::LANES) seen[row] = low[row] = high[row] = {};
        for (u32 row = warp::lane(); row < POINTS / 2; row += warp::LANES) hidden[row] = 0;
        warp::sync();
        const Beams& beams = sweep.beams;
        float scale = 1.0f / spacing_m;
        Frame frame = {(sweep.body.origin - corner) * scale, sweep.body.heading * scale};
        struct Pen {
            Point at;
            float seen_m;
        };
        Point start = frame.to_outer(beams.mount);
        float horizon = HORIZON + (start - Point{HORIZON, HORIZON}).norm();
        float farthest_m = fminf(spacing_m * horizon, beams.cover_m);
        Pen last = {start, 0.0f};
        bool doubts = false;
        // One bundle more, along the first and seeing nothing, closes the polygon.
        for (u32 round = 0; round <= beams.bundles; round += warp::LANES) {
            u32 index = round + warp::lane();
            Bundle bundle = sweep.bundle(index < beams.bundles ? index : 0, footprint);
            if (index < beams.bundles) {
                doubts |= !bundle.is_certain;
                proven[index] = bundle.is_certain ? bundle.seen_m * scale : 0.0f;
            } else {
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
            if (bundle.ending.is_hit()) mark(sweep, bundle.shortest, hit, start, farthest_m, horizon);
            note(index, bundle.ending);
        }
        doubts = warp::any(doubts);
        if (warp::lane() == 0) {
            origin = start;
            first = beams.directions[0].rotated(frame.heading);
            dense = beams.dense_m * scale;
            min_range = beams.min_range_m * scale;
            has_doubts = doubts;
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

    Evidence evidence(const Beams& beams, u32 column, u32 row) const {
        Point offset = Point{column + 0.5f, row + 0.5f} - origin;
        float bundle = quick_bearing({first.dot(offset), first.cross(offset)}) / beams.stride_rad;
        if (bundle < 0.0f) bundle += TAU / fabsf(beams.stride_rad);
        float distance = offset.norm(), middle = bundle + beams.bundles;
        bool is_blind = distance <= min_range + 0.5f * SQRT_2;
        float spread = (is_blind ? BLIND_SPREAD_RAD : 0.5f * SQRT_2 / distance) / fabsf(beams.stride_rad);
        u32 from = whole(middle - spread), to = whole(middle + spread);
        if (!beams.wraps) {
            from = max(from, beams.bundles);
            to = min(to, 2 * beams.bundles - 1);
        }
        bool is_proven = from <= to;
#pragma unroll 1
        for (u32 at = from % beams.bundles; is_proven && from <= to; from++) {
            is_proven = proven[at] > distance;
            at = at + 1 < beams.bundles ? at + 1 : 0;
        }
        if (is_proven) return distance <= dense ? Evidence::EMPTY : Evidence::SPARSE;
        return is_blind ? Evidence::BLIND : Evidence::DARK;
    }
};
