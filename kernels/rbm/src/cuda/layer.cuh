// A layer's sizes, and its kernels' arguments. The prelude has the fields of `Shape`.
#pragma once

#include "noise.cuh"

constexpr unsigned HIDDEN_HEIGHT = HEIGHT - FILTER_HEIGHT + 1, HIDDEN_WIDTH = WIDTH - FILTER_WIDTH + 1;
constexpr unsigned POSITIONS = HIDDEN_HEIGHT * HIDDEN_WIDTH, PIXELS = HEIGHT * WIDTH;
constexpr unsigned VISIBLE = PIXELS * CHANNELS, RUN = FILTER_WIDTH * CHANNELS, PATCH = FILTER_HEIGHT * RUN;

// The parameters are one array: weights, hidden biases, visible biases.
constexpr unsigned HIDDEN_BIAS = PATCH * FILTERS, VISIBLE_BIAS = HIDDEN_BIAS + FILTERS;
constexpr unsigned PARAMETERS = VISIBLE_BIAS + CHANNELS;

// The offset of the patch of a `place`, which is a position in some row of a batch.
inline unsigned corner(unsigned place) {
    unsigned row = place / POSITIONS, y = place % POSITIONS / HIDDEN_WIDTH, x = place % HIDDEN_WIDTH;
    return row * VISIBLE + (y * WIDTH + x) * CHANNELS;
}

// The offset of a unit within a patch.
inline unsigned tap(unsigned index) {
    return FILTER_HEIGHT == 1 ? index : index / RUN * (WIDTH * CHANNELS) + index % RUN;
}

// Programmatic dependent launch: a kernel may start before the previous one has ended, which hides launch
// latency. Each calls this before it touches memory.
inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// The arguments of an upward or downward pass.
struct Pass {
    const float *from, *parameters;
    // Either may be null. The values are stored times `sign`.
    float *values, *samples;
    // For a convolution's downward pass, the sums of runs before they are folded.
    float* runs;
    unsigned rows;
    Output output;
    float sign;
    Noise noise;

    void finish(bool is_binary, unsigned unit, float sum, float bias) const {
        float value = output == Output::SUM ? sum : sum + bias;
        if (is_binary && output == Output::MEAN) value = __fdividef(1, 1 + expf(-value));
        if (values) values[unit] = sign * value;
        if (samples) samples[unit] = noise.sample(is_binary, unit, value);
    }
};

// A step of the parameters, by the statistics of some rows.
struct Step {
    // The rows of the negative phase come last, and their hidden units have been negated.
    const float *visible, *hidden;
    float *parameters, *velocities;
    // If there are several slices of the sums, each one's go here.
    float* slices;
    unsigned slice_count, rows, positive_rows, moves_visible_bias;
    float scale, learning, momentum, decay;

    // A parameter and its velocity.
    float2 fetch(unsigned index) const { return {parameters[index], velocities[index]}; }

    void ascend(unsigned index, float sum, float2 old) const {
        float gradient = scale * sum - (index < HIDDEN_BIAS ? decay * old.x : 0);
        float change = momentum * old.y + learning * gradient;
        parameters[index] = old.x + change;
        velocities[index] = change;
    }
};
