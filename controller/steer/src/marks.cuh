// The twin of marks.rs. It lives in device memory, and each thread takes a row at a time.
#pragma once

#include "sight.cuh"

struct Marks {
    Row low[POINTS], high[POINTS];

    // It is empty outside the grid.
    Row row(u32 row) const { return row < POINTS ? low[row] | high[row] : Row{}; }

    u64 confirmed(u32 row) const {
        Row marked = (low[2 * row] & high[2 * row]) | (low[2 * row + 1] & high[2 * row + 1]);
        return odd_bits(marked | marked << 1);
    }

    template <class Missed>
    void absorb(const Beams& beams, Sight& sight, bool is_beat, Missed missed) {
        // Hits are borne out by the marks as they were, so that comes before any row changes.
        for (u32 at = warp::lane(); at < POINTS; at += warp::LANES) {
            if (sight.hits(at).is_empty()) continue;
            Row near = row(at - 1) | row(at) | row(at + 1),
                repeated = sight.hits(at) & (near | near << 1 | near >> 1);
            Row even = high[at] | sight.high[at];
            sight.low[at] = (sight.low[at] & ~repeated) | (even & repeated);
            sight.high[at] = sight.high[at] | repeated;
        }
        warp::sync();
#pragma unroll 1
        for (u32 at = warp::lane(); at < POINTS; at += warp::LANES) {
            Row odd = is_beat ? low[at] & high[at] : low[at], even = high[at], weakened = {};
            Row sides = at + 1 < POINTS ? sight.seen[at] & sight.seen[at + 1] : Row{};
            for (Row passed = (odd | even) & ~sight.hits(at) & sides & sides >> 1; !passed.is_empty();) {
                u32 column = passed.pop();
                bool is_confirmed = !(odd & even & Row::bit(column)).is_empty();
                Evidence evidence = sight.evidence(beams, column, at);
                if (is_confirmed && evidence != Evidence::EMPTY) missed(column, at);
                if (is_confirmed && evidence == Evidence::DARK && !beams.is_cone)
                    sight.cast_shadow(column, at);
                bool is_weak = evidence == Evidence::SPARSE || (evidence == Evidence::DARK && !is_confirmed);
                if (evidence == Evidence::EMPTY || (is_beat && is_weak))
                    weakened = weakened | Row::bit(column);
            }
            high[at] = (even & (odd | ~weakened)) | sight.high[at];
            low[at] = ((odd ^ weakened) & ~sight.hits(at)) | sight.low[at];
        }
        warp::sync();
    }
};
