// The twin of sweep.rs, for instantaneous sweeps. Any thread can compute any bundle.
#pragma once

#include "geometry.cuh"

struct Beams {
    Point mount, turn;
    float step_rad, min_range_m, max_range_m;
    u32 count, bundle_size, bundles, wraps;
    Point directions[MAX_BUNDLES];
};

// Where a beam ended, in the robot's frame. Its gap from the footprint is clear if it hit nothing,
// and unknown if there is no ending.
struct BeamEnd {
    Point point;
    Range gap;

    bool exists() const { return gap.bits != Range::UNKNOWN; }
    bool is_hit() const { return gap.bits < Range::CLEAR; }
};

struct Bundle {
    Point direction;
    float seen_m;
    BeamEnd ending;
};

struct Sweep {
    const Beams& beams;
    Frame body;
    // Their address is a multiple of 16.
    const Range* ranges;

    float length_m(Range range) const {
        return range.bits == Range::CLEAR ? beams.max_range_m : range.metres();
    }

    BeamEnd ending(Point direction, Range range, const Footprint& footprint) const {
        auto at = [&](float distance) { return beams.mount + direction * distance; };
        bool is_close = range.bits == Range::TOO_CLOSE;
        Point point = at(is_close ? beams.min_range_m : length_m(range));
        if (range.bits >= Range::CLEAR) return {point, range};
        float gap = footprint.gap(point);
        if (is_close) {
            point = at(beams.min_range_m - gap);
            gap = fminf(gap, 0.0f);
        }
        return {point, gap >= 0.0f ? Range::of(gap) : Range{Range::UNKNOWN}};
    }

    Bundle bundle(u32 index, const Footprint& footprint) const {
        u32 first = index * beams.bundle_size, end = min(first + beams.bundle_size, beams.count);
        // Distances are below the maximum range, so ranges sort as their lengths do.
        u32 least = Range::UNKNOWN, last = 0, gaps = 0, next = ranges[end < beams.count ? end : 0].bits;
        Point direction = beams.directions[index], along = direction, shortest_along = direction;
        auto take = [&](u32 bits) {
            if (bits < least) {
                least = bits;
                shortest_along = along;
            }
            gaps = max(gaps, min(bits, last));
            last = bits;
            along = along.rotated(beams.turn);
        };
        // Bundles of four, which are usual, take one load.
        if (beams.bundle_size == 4 && beams.count % 4 == 0) {
            uint4 four = ((const uint4*)ranges)[index];
            take(four.x);
            take(four.y);
            take(four.z);
            take(four.w);
        } else {
#pragma unroll 1
            for (u32 beam = first; beam < end; beam++) take(ranges[beam].bits);
        }
        if (end == beams.count && !beams.wraps) next = 0;
        bool has_gap = max(gaps, min(next, last)) == Range::UNKNOWN;
        return {direction, has_gap ? 0.0f : length_m({min(least, next)}),
                ending(shortest_along, {least}, footprint)};
    }
};

inline float quick_bearing(Point point) {
    float near = fminf(fabsf(point.x), fabsf(point.y)), far = fmaxf(fabsf(point.x), fabsf(point.y));
    float slope = far > 0.0f ? near / far : 0.0f, square = slope * slope;
    float series = (0.0208351f * square - 0.085133f) * square + 0.180141f;
    return point.unfolded(slope * ((series * square - 0.3302995f) * square + 0.999866f));
}
