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
        // The marks that were seen past crowd into a few rows, so they are queued until there is one for
        // each thread.
        u32 waiting = 0;
#pragma unroll 1
        for (u32 at = warp::lane(), is_last = 0; !is_last; at += warp::LANES) {
            Row odd = is_beat ? low[at] & high[at] : low[at], even = high[at];
            Row sides = at + 1 < POINTS ? sight.seen[at] & sight.seen[at + 1] : Row{};
            Row passed = (odd | even) & ~sight.hits(at) & sides & sides >> 1;
            high[at] = even | sight.high[at];
            low[at] = (odd & ~sight.hits(at)) | sight.low[at];
            is_last = at + warp::LANES >= POINTS;
            for (u32 offered; (offered = warp::ballot(!passed.is_empty())) || (is_last && waiting > 0);) {
                if (!passed.is_empty()) {
                    u32 column = passed.pop();
                    auto bit = [&](Row row) {
                        return u32((column < 64 ? row.low : row.high) >> column % 64) & 1;
                    };
                    sight.passed[waiting + warp::below(offered)] =
                        (at * POINTS + column) * 4 + 2 * bit(even) + bit(odd);
                }
                waiting += __popc(offered);
                if (offered && waiting < warp::LANES) continue;
                warp::sync();
                u32 count = min(waiting, warp::LANES);
                waiting -= count;
                if (warp::lane() < count)
                    weaken(beams, sight, sight.passed[waiting + warp::lane()], is_beat, missed);
                warp::sync();
            }
        }
        warp::sync();
    }

    // Other threads may be changing other cells of the same word.
    template <class Missed>
    void weaken(const Beams& beams, Sight& sight, u32 cell, bool is_beat, Missed missed) {
        u32 column = cell / 4 % POINTS, row = cell / 4 / POINTS, strength = cell % 4, bit = 1u << column % 32;
        bool is_confirmed = strength == 3;
        Evidence evidence = sight.evidence(beams, column, row);
        if (is_confirmed && evidence != Evidence::EMPTY) missed(column, row);
        if (is_confirmed && evidence == Evidence::DARK && !beams.is_cone) sight.cast_shadow(column, row);
        bool is_weak = evidence == Evidence::SPARSE || (evidence == Evidence::DARK && !is_confirmed);
        if (evidence != Evidence::EMPTY && !(is_beat && is_weak)) return;
        atomicXor(Sight::word(low, column, row), bit);
        if (strength == 2) atomicXor(Sight::word(high, column, row), bit);
    }
};
