// The twin of linear.rs.
#pragma once

#include "fuzzy_sums.cuh"

namespace fuzzy {

inline float count(float x, float most) { return ceilf(clamp(x, 0.0f, most)); }

inline Sums clipped(float low, float4 line, float samples, float level) {
    float under = count((level - low) * line.z, samples);
    float middle = under * 0.5f - 0.5f, flat = level * (samples - under);
    return {(low + line.y * middle) * under + flat,
            (low + line.y * (under * (2.0f / 3.0f) - 1.0f / 3.0f)) * (middle * under) +
                flat * (middle + samples * 0.5f)};
}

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
    Sums part(float taken) const {
        float samples = clamp(taken - before, 0.0f, line.w);
        Sums sums = clipped(falls ? line.x + line.y * (line.w - samples) : line.x, line, samples, level);
        return (falls ? sums.mirrored(samples - 1.0f) : sums).shifted(before);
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

// The minimum centroid with a switch point in the last run, which has `samples` samples. `pieces` calls a
// function on each of its pieces. A warp reconverges here, and refines its different runs together.
template <class Pieces>
float refine(const Output& output, LastRun last, float samples, Pieces pieces) {
    Sums sums = last.before;
    float least = last.after.centroid() - last.start;
    for (float taken = samples;;) {
        if (sums.mass > 0.0f && sums.is_before(least)) least = sums.centroid();
        float helping = count(least - output.samples * TIE, taken);
        if (helping >= taken) return least;
        taken = helping;
        sums = last.before;
        pieces([&](Piece piece) { sums = sums + piece.part(taken); });
    }
}

inline float walk_pieces(const Program& p, Scratch scratch, const Output& output, bool backward,
                         LastRun last) {
    Run run = output.run(last.index);
    return refine(output, last, run.samples,
                  [&](auto take) { each_piece(p, scratch, run, 0, run.layers, backward, take); });
}

}  // namespace fuzzy
