// The twin of local_grid.rs. It lives in device memory, and each thread takes a row at a time.
// Every method that changes it leaves the warp synchronised.
#pragma once

#include "doubt.cuh"
#include "marks.cuh"
#include "tracker.cuh"

struct Region {
    Frame frame;
    Point low, high;
};

// All that is kept for one sensor. A robot has only as many as it needs.
struct Layer {
    Marks marks;
    // Those of sectoring.cuh, in the odometry frame.
    BeamEnd sightings[SECTORS];
    Tracker tracker;
    Quality quality;
    // The sweeps since its last beat began.
    u32 sweeps;
};

struct Coverage {
    u64 covered[CELLS], covered_before[CELLS], known[CELLS], smear[CELLS], seeds[CELLS];
    int2 corner;
};

struct Growth {
    int2 steps[2];
    // The second does not apply at the start.
    u32 max_cells, spared_cells;
};

struct Absorbing {
    bool is_beat, is_at_start, smears;
    Growth slip;
};

struct LocalGrid {
    Coverage& coverage;
    Layer* layers;
    u32 sensors;
    float cell_m;

    int2 corner_for(Point position) const {
        auto cell = [&](float x) { return __float2int_rz(roundf(x / cell_m)) - (int)CELLS / 2; };
        return {cell(position.x), cell(position.y)};
    }

    void reset(Point position) const {
        for (u32 row = warp::lane(); row < CELLS; row += warp::LANES)
            coverage.covered[row] = coverage.covered_before[row] = coverage.known[row] = coverage.smear[row] =
                coverage.seeds[row] = 0;
        for (Layer* layer = layers; layer < layers + sensors; layer++) {
            for (u32 row = warp::lane(); row < POINTS; row += warp::LANES)
                layer->marks.low[row] = layer->marks.high[row] = {};
            if (warp::lane() < SECTORS) layer->sightings[warp::lane()] = {{}, {Range::UNKNOWN}};
            layer->tracker.reset();
            if (warp::lane() == 0) {
                layer->quality = {};
                layer->sweeps = 0;
            }
        }
        if (warp::lane() == 0) coverage.corner = corner_for(position);
        warp::sync();
    }

    Point origin() const { return Point{(float)coverage.corner.x, (float)coverage.corner.y} * cell_m; }
    Point centre(u32 column, u32 row, float size_m) const {
        return origin() + Point{column + 0.5f, row + 0.5f} * size_m;
    }

    void centre_on(Point position) const {
        int2 next = corner_for(position), shift = {next.x - coverage.corner.x, next.y - coverage.corner.y};
        if (shift.x == 0 && shift.y == 0) return;
        scroll(coverage.covered, shift.x, shift.y);
        scroll(coverage.covered_before, shift.x, shift.y);
        scroll(coverage.known, shift.x, shift.y);
        scroll(coverage.smear, shift.x, shift.y);
        scroll(coverage.seeds, shift.x, shift.y);
#pragma unroll 1
        for (u32 plane = 0; plane < 2 * sensors; plane++) {
            Marks& marks = layers[plane / 2].marks;
            scroll(plane % 2 ? marks.high : marks.low, 2 * shift.x, 2 * shift.y);
        }
        if (warp::lane() == 0) coverage.corner = next;
        warp::sync();
    }

    u64 disc(u32 row, Point middle, float radius_m) const {
        Point to = middle - centre(0, row, cell_m);
        if (fabsf(to.y) > radius_m) return 0;
        float half_m = sqrtf(radius_m * radius_m - to.y * to.y);
        auto from = [&](float x) { return bits_from(whole(x / cell_m + 1.0f)); };
        return from(to.x - half_m) & ~from(to.x + half_m);
    }

    // Covers the cells within `radius_m` whose centres, in the frame of `body`, pass `is_under`.
    template <class Test>
    void cover_under(Frame body, float radius_m, Test is_under) const {
        float middle = (body.origin - origin()).y;
        auto row_at = [&](float y_m) { return min(whole(y_m / cell_m), CELLS - 1); };
#pragma unroll 1
        for (u32 row = row_at(middle - radius_m) + warp::lane(); row <= row_at(middle + radius_m);
             row += warp::LANES) {
            u64 bare = disc(row, body.origin, radius_m) & (~coverage.covered[row] | coverage.smear[row]);
            for (; bare; bare &= bare - 1) {
                u32 column = __ffsll(bare) - 1;
                if (!is_under(body.to_inner(centre(column, row, cell_m)))) continue;
                coverage.covered[row] |= 1ull << column;
                coverage.known[row] |= 1ull << column;
                coverage.smear[row] &= ~(1ull << column);
            }
        }
        warp::sync();
    }

    void trust(Point middle, float radius_m) const {
        for (u32 row = warp::lane(); row < CELLS; row += warp::LANES)
            coverage.known[row] |= disc(row, middle, radius_m);
        warp::sync();
    }

    void begin_stage(Point near, float keep_m) const {
        for (u32 row = warp::lane(); row < CELLS; row += warp::LANES) {
            u64 older = coverage.covered_before[row];
            coverage.covered_before[row] = coverage.covered[row];
            coverage.covered[row] = (older | coverage.covered[row]) & disc(row, near, keep_m);
        }
        warp::sync();
    }

    template <class Missed>
    void absorb(const Beams& beams, Sight& sight, Absorbing how, Missed missed) const {
        Marks& marks = layers[beams.sensor].marks;
        marks.absorb(beams, sight, how.is_beat, missed);
        float size_m = 0.5f * cell_m;
        RowPair blind, struck, view, smear;
        for (u32 which = 0; which < 2; which++) {
            u32 row = RowPair::row(which);
            blind.rows[which] = sight.has_doubts && !how.is_at_start
                                    ? disc(row, origin() + sight.origin * size_m, sight.min_range * size_m)
                                    : 0;
            Row hits = sight.hits(2 * row) | sight.hits(2 * row + 1);
            struck.rows[which] = odd_bits(hits | hits << 1);
            view.rows[which] = (odd_bits(sight.seen[2 * row + 1]) | struck.rows[which]) & ~blind.rows[which];
            smear.rows[which] = coverage.smear[row];
        }
        if (how.smears) {
            RowPair marked = {marks.confirmed(RowPair::row(0)), marks.confirmed(RowPair::row(1))};
            RowPair near_hit = struck.dilated(), near_mark = marked.dilated(), seeds;
            for (u32 which = 0; which < 2; which++) {
                u64 lost = (marked.rows[which] & ~near_hit.rows[which]) |
                           (near_mark.rows[which] & blind.rows[which]);
                smear.rows[which] |= lost;
                seeds.rows[which] = coverage.seeds[RowPair::row(which)] | lost;
            }
            const Growth& growth = how.slip;
            bool grows = growth.steps[0].x || growth.steps[0].y || how.is_beat;
            if (grows && !how.is_at_start) {
                RowPair known = {coverage.known[RowPair::row(0)], coverage.known[RowPair::row(1)]},
                        near_known = known.dilated(growth.spared_cells);
                for (u32 which = 0; which < 2; which++) {
                    smear.rows[which] |= ~known.rows[which];
                    seeds.rows[which] |= ~near_known.rows[which];
                }
            }
            if (grows)
                smear =
                    smear.stretched(growth.steps[0]).stretched(growth.steps[1]).near(seeds, growth.max_cells);
            if (how.is_beat) seeds = seeds.near(smear, growth.max_cells);
            for (u32 which = 0; which < 2; which++) coverage.seeds[RowPair::row(which)] = seeds.rows[which];
        }
        for (u32 which = 0; which < 2; which++) {
            u32 row = RowPair::row(which);
            coverage.covered[row] |= view.rows[which];
            coverage.known[row] |= view.rows[which];
            coverage.smear[row] = (smear.rows[which] & ~view.rows[which]) | sight.hidden[row];
        }
        warp::sync();
    }

    Row frontier(u32 row) const {
        auto cover = [&](u32 row) -> u64 {
            if (row - 1 >= CELLS - 2) return 0;
            return (coverage.covered[row] | coverage.covered_before[row]) & ~coverage.smear[row] &
                   ~0ull >> 2 << 1;
        };
        u64 here = cover(row);
        return {~here & (here << 1 | here >> 1 | cover(row - 1) | cover(row + 1)), 0};
    }

    // Passes each set cell in `region` to `take` until that returns false: whether this thread has one,
    // its centre in the region's frame, and its number, row by row. All threads call `take` together,
    // and at last once more, with `is_last`. The bitmap has `size` rows.
    template <class Bits, class Take>
    void each_within(const Region& region, u32 size, Bits bits, Take take) const {
        float size_m = cell_m * ((float)CELLS / size), cos = region.frame.heading.x,
              sin = region.frame.heading.y;
        Point first = region.frame.to_inner(centre(0, 0, size_m));
        Point right = Point{cos, -sin} * size_m, up = Point{sin, cos} * size_m;
        float per_m = 1.0f / size_m;
        Point middle = ((region.low + region.high) * 0.5f - first).rotated(region.frame.heading) * per_m;
        Point half = (region.high - region.low) * (0.5f / size_m);
        auto band = [](float half, float along, float across) {
            return fabsf(along) > 1e-3f ? float2{half / fabsf(along), -across / along} : float2{1e30f, 0.0f};
        };
        auto lines = [&](float middle, float half) {
            return uint2{whole(middle - half + 1.0f), min(whole(middle + half + 1.0f), size)};
        };
        float2 lengthwise = band(half.x, cos, sin), crosswise = band(half.y, -sin, cos);
        uint2 rows = lines(middle.y, half.x * fabsf(sin) + half.y * fabsf(cos));

        Row left = {};
        u32 row = 0, start = 0;
#pragma unroll 1
        for (u32 bottom = rows.x;;) {
            bool is_done = !warp::any(!left.is_empty());
            if (is_done && bottom < rows.y) {
                row = bottom + warp::lane();
                bottom += warp::LANES;
                uint2 one = lines(middle.x + lengthwise.y * (row - middle.y), lengthwise.x);
                uint2 other = lines(middle.x + crosswise.y * (row - middle.y), crosswise.x);
                start = max(one.x, other.x);
                u32 end = min(one.y, other.y);
                if (row < rows.y && start < end) left = bits(row) >> start & ~Row{} >> (128 - (end - start));
                continue;
            }
            bool has_point = !left.is_empty();
            u32 column = start + left.pop();
            if (!take(has_point, first + right * column + up * row, row * size + column, is_done) || is_done)
                return;
        }
    }
};
