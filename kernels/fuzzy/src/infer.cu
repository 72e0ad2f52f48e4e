// Interval type-2 inference: one thread evaluates one row, from its inputs to every output.
//
// This mirrors infer.rs and centroid.rs, which explain the method, operation for operation, so
// both give the same bits. program.rs explains the sections. The threads of a warp read the same
// program words, so those loads are broadcasts. Each thread keeps its grades in scratch that is
// laid out [slot][thread]: shared memory where that fits, and device memory where it does not.

typedef unsigned int u32;

constexpr int THREADS = 128;
constexpr float LEAST_GRADE = 1e-30f;
constexpr float TIE = 4e-6f;

struct Program {
    const uint4* runs;
    const uint4* outputs;
    const uint2* rules;
    const u32* inputs;
    const u32* kinds;
    const u32* links;
    const u32* layers;
    const float4* lines;
    const float4* scales;
    const float4* shapes;
    const float2* ranges;
    const float* table;
    u32 input_count, rule_count, output_count, grade_slots;
};

struct Scratch {
    float* first;
    __device__ float& operator[](u32 slot) const { return first[slot * THREADS]; }
};

struct Run {
    u32 samples, first_layer, uppers, lowers, table_offset;
    __device__ explicit Run(uint4 w)
        : samples(w.x), first_layer(w.y), uppers(w.z & 0xffff), lowers(w.z >> 16), table_offset(w.w) {}
};

struct Sums {
    float mass, moment;
    __device__ Sums operator+(Sums o) const { return {mass + o.mass, moment + o.moment}; }
    __device__ Sums operator-(Sums o) const { return {mass - o.mass, moment - o.moment}; }
    __device__ Sums shifted(float offset) const { return {mass, moment + mass * offset}; }
    __device__ Sums mirrored(float last) const { return {mass, mass * last - moment}; }
};

__device__ float count(float x, float most) { return ceilf(fminf(fmaxf(x, 0.0f), most)); }

__device__ float halve_smoothly(float x) {
    x = fminf(x, 120.0f);
    float whole = ceilf(fmaxf(x - 0.5f, 0.0f));
    float t = (whole - x) * 0.693147180559945f;
    float sum = (1.0f / 720.0f) * t + 1.0f / 120.0f;
    sum = ((((sum * t + 1.0f / 24.0f) * t + 1.0f / 6.0f) * t + 0.5f) * t + 1.0f) * t + 1.0f;
    return sum * __uint_as_float((u32)(127.0f - whole) << 23);
}

__device__ float grade(bool gaussian, const float4* shape, float x) {
    float4 corners = __ldg(shape), rest = __ldg(shape + 1);
    float rise = rest.x, fall = rest.y, height = rest.z, unit;
    if (gaussian) {
        float z = fmaxf(fmaxf(corners.y - x, x - corners.z), 0.0f) * rise;
        unit = halve_smoothly(z * z);
    } else {
        unit = fminf(x < corners.y ? (x - corners.x) * rise : 1.0f,
                     corners.z < x ? (corners.w - x) * fall : 1.0f);
    }
    return unit * height < LEAST_GRADE ? 0.0f : unit * height;
}

// Sets every level, and returns how many rules fired.
__device__ u32 fire(const Program& p, Scratch scratch, const float* row) {
    u32 term = 0;
    for (u32 input = 0; input < p.input_count; input++) {
        float2 range = __ldg(p.ranges + input);
        float given = row[input], x = fminf(fmaxf(given, range.x), range.y);
        for (u32 end = term + __ldg(p.inputs + input); term < end; term++) {
            u32 kinds = __ldg(p.kinds + term);
            float upper = isnan(given) ? 0.0f : grade(kinds & 1, p.shapes + 4 * term, x);
            scratch[2 * term] = upper;
            scratch[2 * term + 1] = fminf(grade(kinds & 2, p.shapes + 4 * term + 2, x), upper);
        }
    }
    for (u32 slot = 2 * term; slot < p.grade_slots; slot++) scratch[slot] = 0.0f;

    u32 fired = 0;
    const u32* link = p.links;
    for (u32 rule = 0; rule < p.rule_count; rule++) {
        uint2 counts = __ldg(p.rules + rule);
        float upper = 1.0f, lower = 1.0f;
#pragma unroll 1
        for (u32 i = 0; i < counts.x; i++) {
            u32 slot = 2 * __ldg(link + i);
            upper = fminf(upper, scratch[slot]);
            lower = fminf(lower, scratch[slot + 1]);
        }
        if (upper > 0.0f) {
            fired++;
#pragma unroll 1
            for (u32 i = 0; i < counts.y; i++) {
                u32 slot = 2 * __ldg(link + counts.x + i);
                scratch[slot] = fmaxf(scratch[slot], upper);
                scratch[slot + 1] = fmaxf(scratch[slot + 1], lower);
            }
        }
        link += counts.x + counts.y;
    }
    return fired;
}

__device__ Sums clipped(float low, float4 line, float samples, float level) {
    float under = count((level - low) * line.z, samples);
    float positions = under * (under - 1.0f) * 0.5f;
    float all_positions = samples * (samples - 1.0f) * 0.5f;
    float climb = line.y * positions;
    return {low * under + climb + level * (samples - under),
            low * positions + climb * (under * (2.0f / 3.0f) - 1.0f / 3.0f) +
                level * (all_positions - positions)};
}

// The sums of one bound over the first `taken` samples of a linear run.
template <bool WHOLE>
__device__ Sums bound_of_run(const Program& p, Scratch scratch, u32 first, u32 layers, float taken,
                             float samples, bool backward) {
    Sums sums = {0.0f, 0.0f};
    float floor = 0.0f;
#pragma unroll 1
    for (u32 layer = first; layer < first + layers; layer++) {
        float level = scratch[__ldg(p.layers + layer)];
        if (level <= floor) continue;
        float4 line = __ldg(p.lines + layer);
        bool falls = (line.w != 0.0f) != backward;
        float low = falls && !WHOLE ? line.x + line.y * (samples - taken) : line.x;
        Sums band = clipped(low, line, taken, level);
        if (floor > 0.0f) band = band - clipped(low, line, taken, floor);
        sums = sums + (falls ? band.mirrored(taken - 1.0f) : band);
        floor = level;
    }
    return sums;
}

// What raising the first `taken` samples of a linear run from lower to upper adds.
template <bool WHOLE>
__device__ Sums gain_of_run(const Program& p, Scratch scratch, Run run, float taken, bool backward) {
    float samples = run.samples;
    return bound_of_run<WHOLE>(p, scratch, run.first_layer, run.uppers, taken, samples, backward) -
           bound_of_run<WHOLE>(p, scratch, run.first_layer + run.uppers, run.lowers, taken, samples, backward);
}

// The grade of one bound at one sample of a tabulated run, from its layers `from` to `to`.
__device__ float tabulated(const Program& p, Scratch scratch, Run run, u32 sample, u32 from, u32 to) {
    const float* row = p.table + run.table_offset + sample * (run.uppers + run.lowers);
    float grade = 0.0f;
    for (u32 i = from; i < to; i++) {
        grade = fmaxf(grade, fminf(scratch[__ldg(p.layers + run.first_layer + i)], __ldg(row + i)));
    }
    return grade;
}

__device__ Sums lower_bound(const Program& p, Scratch scratch, uint4 output) {
    Sums total = {0.0f, 0.0f};
    float start = 0.0f;
    for (u32 index = 0; index < output.z; index++) {
        Run run(__ldg(p.runs + output.y + index));
        float samples = run.samples;
        Sums sums = {0.0f, 0.0f};
        if (output.w) {
            for (u32 sample = 0; sample < run.samples; sample++) {
                float grade = tabulated(p, scratch, run, sample, run.uppers, run.uppers + run.lowers);
                sums = sums + Sums{grade, grade * (start + sample)};
            }
        } else {
            u32 first = run.first_layer + run.uppers;
            sums = bound_of_run<true>(p, scratch, first, run.lowers, samples, samples, false).shifted(start);
        }
        total = total + sums;
        start += samples;
    }
    return total;
}

__device__ Run nth_run(const Program& p, uint4 output, u32 index, bool backward) {
    return Run(__ldg(p.runs + output.y + (backward ? output.z - 1 - index : index)));
}

// Each walk returns false if the output has no shape at all.
__device__ bool walk_runs(const Program& p, Scratch scratch, uint4 output, bool backward, Sums total,
                          float& centroid) {
    float start = 0.0f;
    Sums gain;
    u32 index = 0;
    for (; index < output.z; index++) {
        Run run = nth_run(p, output, index, backward);
        gain = gain_of_run<true>(p, scratch, run, run.samples, backward);
        Sums after = total + gain.shifted(start);
        if (after.moment < after.mass * (start + run.samples)) break;
        total = after;
        start += run.samples;
    }
    // The warp comes together here, and refines its different runs side by side.
    if (index == output.z) return false;
    Run run = nth_run(p, output, index, backward);
    Sums before = total.shifted(-start);
    float least = (before.moment + gain.moment) / (before.mass + gain.mass);
    for (float taken = run.samples;;) {
        float helping = count(least - output.x * TIE, taken);
        if (helping >= taken) break;
        taken = helping;
        Sums sums = before + gain_of_run<false>(p, scratch, run, taken, backward);
        if (sums.mass > 0.0f && sums.moment < sums.mass * least) least = sums.moment / sums.mass;
    }
    centroid = start + least;
    return true;
}

__device__ bool walk_samples(const Program& p, Scratch scratch, uint4 output, bool backward, Sums total,
                             float& centroid) {
    float position = 0.0f;
    for (u32 index = 0; index < output.z; index++) {
        Run run = nth_run(p, output, index, backward);
        Sums sums = {0.0f, 0.0f};
        for (u32 step = 0; step < run.samples; step++) {
            u32 sample = backward ? run.samples - 1 - step : step;
            float gain = tabulated(p, scratch, run, sample, 0, run.uppers) -
                         tabulated(p, scratch, run, sample, run.uppers, run.uppers + run.lowers);
            sums = sums + Sums{gain, gain * position};
            position += 1.0f;
            Sums after = total + sums;
            if (after.moment < after.mass * position) {
                centroid = after.moment / after.mass;
                return true;
            }
        }
        total = total + sums;
    }
    return false;
}

__device__ void infer(const Program& p, Scratch scratch, const float* rows, size_t row_count,
                      float* estimates, u32* fired) {
    size_t stride = (size_t)gridDim.x * THREADS;
    for (size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x; row < row_count; row += stride) {
        fired[row] = fire(p, scratch, rows + row * p.input_count);
        for (u32 index = 0; index < p.output_count; index++) {
            uint4 output = __ldg(p.outputs + index);
            float4 scale = __ldg(p.scales + index);
            Sums lower = lower_bound(p, scratch, output);
            float ends[2];
#pragma unroll
            for (int side = 0; side < 2; side++) {
                float centroid = 0.0f;
                bool found = output.w ? walk_samples(p, scratch, output, side, lower, centroid)
                                      : walk_runs(p, scratch, output, side, lower, centroid);
                ends[side] = !found ? scale.w : side ? centroid * -scale.z + scale.y : centroid * scale.z + scale.x;
                lower = lower.mirrored(output.x - 1.0f);
            }
            float* estimate = estimates + 3 * (row * p.output_count + index);
            estimate[0] = (ends[0] + ends[1]) * 0.5f;
            estimate[1] = ends[0];
            estimate[2] = ends[1];
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
infer_shared(Program p, const float* rows, size_t row_count, float* estimates, u32* fired, float*) {
    extern __shared__ float shared[];
    infer(p, Scratch{shared + threadIdx.x}, rows, row_count, estimates, fired);
}

extern "C" __global__ void __launch_bounds__(THREADS)
infer_spilled(Program p, const float* rows, size_t row_count, float* estimates, u32* fired, float* spill) {
    float* block = spill + (size_t)blockIdx.x * p.grade_slots * THREADS;
    infer(p, Scratch{block + threadIdx.x}, rows, row_count, estimates, fired);
}
