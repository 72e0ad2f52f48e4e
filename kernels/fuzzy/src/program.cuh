// The twin of program.rs. twin.rs supplies the constants and codes.
//
// Two macros shape the code that includes this. FUZZY_PLAIN leaves out all that programs with only plain
// rules, trapezoids, Gaussians and linear outputs do not need. FUZZY_STRIDE is the distance between a
// thread's scratch slots.
#pragma once

namespace fuzzy {

typedef unsigned int u32;

#ifdef FUZZY_PLAIN
constexpr bool IS_GENERAL = false;
#else
constexpr bool IS_GENERAL = true;
#endif

#ifndef FUZZY_STRIDE
#define FUZZY_STRIDE THREADS
#endif

struct Program {
    const uint4* runs;
    const uint4* outputs;
    const uint2* steps;
    const uint2* rules;
    const u32* inputs;
    const u32* kinds;
    const u32* links;
    const u32* layers;
    const u32* blends;
    const float4* scales;
    const float4* shapes;
    const float2* ranges;
    const float2* limits;
    const float* table;
    u32 input_count, term_count, step_count, rule_count, output_count, grade_slots, gain_slots, slots;
};

struct Scratch {
    float* first;
    float& operator[](u32 slot) const { return first[slot * FUZZY_STRIDE]; }
};

struct Run {
    u32 samples, lowers, first_layer, layers, numbers;
    explicit Run(uint4 w)
        : samples((w.x & 0xffff) + 1), lowers(w.x >> 16), first_layer(w.y), layers(w.z), numbers(w.w) {}
};

struct Scale {
    float first, last, step, least, most, p, q, fallback;
    static Scale of(float4 a, float4 b) { return {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}; }
};

struct Output {
    float samples;
    Form form;
    Method method;
    Norm implication, aggregation;
    const uint4* runs;
    const u32* blends;
    const float4* numbers;
    u32 run_count, blend_count;

    Output(const Program& p, u32 index) {
        uint4 head = __ldg(p.outputs + 2 * index), tail = __ldg(p.outputs + 2 * index + 1);
        samples = head.x;
        runs = p.runs + head.z;
        run_count = head.w;
        blends = p.blends + 3 * tail.x;
        blend_count = tail.y;
        form = IS_GENERAL ? Form(tail.z & 0xffff) : Form::LINEAR;
        method = Method(tail.z >> 16);
        implication = Norm(tail.w & 0xffff);
        aggregation = Norm(tail.w >> 16);
        numbers = p.scales + 2 * index;
    }
    u32 nth(u32 step, bool backward) const { return backward ? run_count - 1 - step : step; }
    Run run(u32 index) const { return Run(__ldg(runs + index)); }
    Scale scale() const { return Scale::of(__ldg(numbers), __ldg(numbers + 1)); }
};

}  // namespace fuzzy
