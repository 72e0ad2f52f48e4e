// The twin of sweep.rs, for instantaneous sweeps. Any thread can compute any bundle.
#pragma once

#include "geometry.cuh"

inline float quick_bearing(Point point) {
    float near = fminf(fabsf(point.x), fabsf(point.y)), far = fmaxf(fabsf(point.x), fabsf(point.y));
    float slope = far > 0.0f ? near / far : 0.0f, square = slope * slope;
    float series = (0.0208351f * square - 0.085133f) * square + 0.180141f;
    return point.unfolded(slope * ((series * square - 0.3302995f) * square + 0.999866f));
}

struct Beams {
    u32 sensor, is_cone, beat_length, beat_period;
    Point mount, turn;
    float stride_rad, min_range_m, max_range_m, cover_m, dense_m, edged_m;
    u32 count, bundle_size, bundles, wraps, is_masked;
    u32 ignored[(BINS + 31) / 32], shadows[(BINS + 31) / 32];
    Point directions[MAX_BUNDLES];

    // A simulated lidar never sees the robot itself, so only the ignored angles are hidden.
    bool hides(Point along) const { return holds(ignored, along); }
    bool shades(Point along) const { return holds(shadows, along); }

    static bool holds(const u32* bins, Point along) {
        u32 bin = whole((quick_bearing(along) + PI) * (BINS / TAU)) % BINS;
        return bins[bin / 32] >> bin % 32 & 1;
    }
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
    bool is_certain;
    u32 shortest;
    BeamEnd ending;
};

struct Sweep {
    const Beams& beams;
    Frame body;
    // Their address is a multiple of 16.
    const Range* ranges;

    u32 length_bits(Range range) const {
        u32 past_clear = range.bits - Range::CLEAR;
        return past_clear <= 1 ? __float_as_uint(beams.max_range_m) + past_clear : range.bits;
    }

    // It is not a number for a beam outside the scan.
    float length_m(u32 beam) const {
        return __uint_as_float(beam < beams.count ? length_bits(ranges[beam]) : 0x7fffffff);
    }

    BeamEnd ending(Point direction, Range range, const Footprint& footprint) const {
        auto at = [&](float distance) { return beams.mount + direction * distance; };
        if (range.bits >= Range::CLEAR)
            return {at(beams.max_range_m), {range.bits == Range::UNKNOWN ? Range::UNKNOWN : Range::CLEAR}};
        bool is_close = range.bits == Range::TOO_CLOSE;
        Point point = at(is_close ? beams.min_range_m : range.metres());
        float gap = footprint.gap(point);
        if (is_close) {
            point = at(beams.min_range_m - gap);
            gap = fminf(gap, 0.0f);
        }
        return {point, gap >= 0.0f ? Range::of(gap) : Range{Range::UNKNOWN}};
    }

    Bundle bundle(u32 index, const Footprint& footprint) const {
        u32 first = index * beams.bundle_size, end = min(first + beams.bundle_size, beams.count);
        u32 next = end < beams.count || beams.wraps ? length_bits(ranges[end < beams.count ? end : 0]) : 0;
        u32 least = Range::UNKNOWN, longest = next, last = 0, gaps = 0, shortest = first;
        Range shortest_range = {Range::UNKNOWN};
        Point direction = beams.directions[index], along = direction, shortest_along = direction;
        auto take = [&](u32 beam, Range range) {
            u32 bits = length_bits(range);
            if (bits < least) {
                least = bits;
                shortest = beam;
                shortest_range = range;
                shortest_along = along;
            }
            longest = max(longest, bits);
            gaps = max(gaps, min(bits, last));
            last = bits;
            along = along.rotated(beams.turn);
        };
        // Bundles of six, which are usual, take three loads at once.
        if (beams.bundle_size == 6 && beams.count % 6 == 0) {
            const uint2* pairs = (const uint2*)ranges + 3 * index;
            uint2 six[] = {pairs[0], pairs[1], pairs[2]};
#pragma unroll
            for (u32 pair = 0; pair < 3; pair++) {
                take(first + 2 * pair, {six[pair].x});
                take(first + 2 * pair + 1, {six[pair].y});
            }
        } else {
#pragma unroll 1
            for (u32 beam = first; beam < end; beam++) take(beam, ranges[beam]);
        }
        bool has_gap = max(gaps, min(next, last)) == Range::UNKNOWN,
             is_hidden = beams.is_masked && beams.hides(shortest_along);
        Bundle bundle = {
            direction, has_gap || is_hidden ? 0.0f : __uint_as_float(min(least, next)),
            longest <= __float_as_uint(beams.max_range_m), shortest,
            ending(shortest_along, is_hidden ? Range{Range::UNKNOWN} : shortest_range, footprint)};
        if (beams.is_masked && beams.shades(direction)) {
            float free_m =
                bundle.ending.exists() ? fminf(beams.edged_m, __uint_as_float(least)) : beams.edged_m;
            if (free_m > bundle.seen_m) {
                bundle.seen_m = free_m;
                bundle.is_certain = false;
            }
        }
        return bundle;
    }
};
