// The twin of linear.rs.
#pragma once

#include "fuzzy_sums.cuh"

namespace fuzzy {

inline float count(float x, float most) { return ceilf(clamp(x, 0.0f, most)); }

// The product is exact, so fusing it changes no bit.
inline float add_half(float whole, float to) { return fmaf(whole, 0.5f, to); }

inline Sums clipped(float low, float4 line, float samples, float level, bool is_positive = false) {
    float under = is_positive ? ceilf(fminf(__saturatef(level - low) * line.z, samples))
                              : count((level - low) * line.z, samples);
    float middle = add_half(under, -0.5f);
    Sums slope = {(low + line.y * middle) * under,
                  (low + line.y * (under * (2.0f / 3.0f) - 1.0f / 3.0f)) * (middle * under)};
    return slope + Sums::at(add_half(samples, middle), level * (samples - under));
}

// What may be true of a piece. The arithmetic for the rest would change nothing.
struct Traits {
    bool rises = true, falls = true, is_late = true, is_short = true;
    // Its line and its level are from 0 to 1, so a clamp that costs nothing will do.
    bool is_positive = false;
};

// A piece's numbers, with its level in place of its sign, oriented for a walk from one side.
struct Piece {
    float4 line;
    float level, before;
    bool falls;

    static Piece of(float4 line, float4 place, float level, bool backward) {
        return {line, level * place.x, backward ? place.w : place.z, (place.y != 0.0f) != backward};
    }
    // Its sums, counted from its own start.
    Sums whole() const {
        Sums sums = clipped(line.x, line, line.w, level);
        return falls ? sums.mirrored(line.w - 1.0f) : sums;
    }
    // Those over the first `taken` samples of its run, counted from the run's start.
    Sums part(float taken, Traits traits = {}) const {
        if (traits.is_late) taken = fmaxf(taken - before, 0.0f);
        if (traits.is_short) taken = fminf(taken, line.w);
        bool is_falling = traits.falls && (falls || !traits.rises);
        Sums sums = clipped(is_falling ? line.x + line.y * (line.w - taken) : line.x, line, taken, level,
                            traits.is_positive);
        if (is_falling) sums = sums.mirrored(taken - 1.0f);
        return traits.is_late ? sums.shifted(before) : sums;
    }
};

inline Piece piece_of(const Program& p, Run run, u32 layer, float level, bool backward) {
    const float4* numbers = (const float4*)(p.table + run.numbers) + 2 * layer;
    return Piece::of(__ldg(numbers), __ldg(numbers + 1), level, backward);
}

// Calls `take` with each of these pieces of a run, but for those that would add zero.
template <class Take>
void each_piece(const Program& p, Scratch scratch, Run run, u32 first, u32 end, bool backward, Take take) {
#pragma unroll 1
    for (u32 layer = first; layer < end; layer++) {
        float level = scratch[__ldg(p.layers + run.first_layer + layer)];
        if (level > 0.0f) take(piece_of(p, run, layer, level, backward));
    }
}

inline Sums sum_pieces(const Program& p, Scratch scratch, const Output& output) {
#pragma unroll 1
    for (u32 index = 0; index < output.blend_count; index++) {
        const u32* blend = output.blends + 3 * index;
        float a = scratch[__ldg(blend)], b = scratch[__ldg(blend + 1)];
        scratch[p.grade_slots + index] = __ldg(blend + 2) ? fminf(a, b) : fmaxf(a, b);
    }
    Sums lower = {0.0f, 0.0f};
    float start = 0.0f;
#pragma unroll 1
    for (u32 index = 0; index < output.run_count; index++) {
        Run run = output.run(index);
        Sums gain = {};
        auto add = [&](Piece piece) { gain = gain + piece.whole().shifted(piece.before); };
        each_piece(p, scratch, run, 0, run.lowers, false, add);
        lower = lower + gain.shifted(start);
        each_piece(p, scratch, run, run.lowers, run.layers, false, add);
        set_gain(p, scratch, index, gain);
        start += run.samples;
    }
    return lower.scaled(-1.0f);
}

// Karnik-Mendel steps towards the minimum centroid with a switch point in the last run.
struct Refinement {
    Sums before;
    float least, taken;

    static Refinement of(LastRun last, float samples) {
        return {last.before, last.after.centroid() - last.start, samples};
    }
    // Takes the sums with `taken` samples raised, or at first with none. Returns whether `taken` fell.
    bool moves(float output_samples, Sums sums) {
        if (sums.mass > 0.0f && sums.is_before(least)) least = sums.centroid();
        float earlier = taken;
        taken = count(least - output_samples * TIE, taken);
        return taken < earlier;
    }
};

// A warp reconverges here, and refines its different runs together.
inline float walk_pieces(const Program& p, Scratch scratch, const Output& output, bool backward,
                         LastRun last) {
    Run run = output.run(last.index);
    Refinement search = Refinement::of(last, run.samples);
    for (Sums sums = last.before; search.moves(output.samples, sums);) {
        sums = last.before;
        each_piece(p, scratch, run, 0, run.layers, backward,
                   [&](Piece piece) { sums = sums + piece.part(search.taken); });
    }
    return search.least;
}

}  // namespace fuzzy
