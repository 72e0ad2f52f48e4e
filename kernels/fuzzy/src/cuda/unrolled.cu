// batch.cu for one small, plain program, which unrolled.rs gives as constants.
//
// Every loop over the program is unrolled, so its numbers become immediates and its scratch registers. A
// piece with no level adds zero, which is quicker than a branch. The bits are those of the interpreter.
//
// What differs from thread to thread is read from ENTRIES:
// - From SUMS[piece], unless that is 0: what `clipped` makes of each number of samples under the level.
// - From the first of a walk's two WALKS: each step's start and samples, and then for each place, each step's
//   line without its sign, and each step's level (in bytes of scratch), sign, offset and direction. The
//   second says where the places' TRAITS start.

#define FUZZY_STRIDE BLOCK
#include "job.cuh"

using namespace fuzzy;

// A copy of ENTRIES, and then the scratch for each thread's levels.
extern __shared__ float4 shared[];
constexpr u32 ENTRY_COUNT = sizeof(ENTRIES) / sizeof(uint4);

template <u32 N>
struct Index {
    static constexpr u32 value = N;
};

// Calls `take` with an `Index` for each number from FIRST up to END.
template <u32 FIRST, u32 END, class Take>
__forceinline__ void each(Take take) {
    if constexpr (END == FIRST + 1) {
        take(Index<FIRST>{});
    } else if constexpr (END > FIRST) {
        each<FIRST, (FIRST + END) / 2>(take);
        each<(FIRST + END) / 2, END>(take);
    }
}

template <u32 AT>
constexpr u32 WORD = WORDS[AT];

template <u32 AT>
__forceinline__ float4 four() {
    return {__uint_as_float(WORD<AT>), __uint_as_float(WORD<AT + 1>), __uint_as_float(WORD<AT + 2>),
            __uint_as_float(WORD<AT + 3>)};
}

constexpr u32 first_term(u32 input) {
    return input == 0 ? 0 : first_term(input - 1) + WORDS[INPUTS + input - 1];
}

template <u32 AT>
constexpr u32 WALK = WALKS[AT];
template <u32 AT>
constexpr bool TRAIT = TRAITS[AT];

template <u32 FIRST>
__forceinline__ float4 entry(u32 index) {
    // Counting in bytes lets the constant part become the instruction's own offset.
    return *(const float4*)((const char*)(shared + FIRST) + sizeof(float4) * index);
}

// `grade` for a trapezoid, or 0 for NaN. Each test of its numbers is settled by the compiler.
__forceinline__ float trapezoid(float4 corners, float4 rest, float x) {
    float rising = __saturatef((x - corners.x) * rest.x), falling = __saturatef((corners.w - x) * rest.y);
    // A side that falls short of 1 at its corner, by rounding or since it is vertical, needs a comparison.
    if ((corners.y - corners.x) * rest.x < 1.0f && x >= corners.y) rising = 1.0f;
    if ((corners.w - corners.z) * rest.y < 1.0f && x <= corners.z) falling = 1.0f;
    // Only a foot that is very near zero has neighbours close enough to need flushing.
    auto is_coarse = [&](float foot, float slope) {
        return slope == 0.0f || fminf(fabsf(foot) * 0x1p-25f * slope, 1.0f) * rest.z >= MIN_GRADE;
    };
    float grade = fminf(rising, falling) * rest.z;
    return is_coarse(corners.x, rest.x) && is_coarse(corners.w, rest.y) && rest.z >= MIN_GRADE
               ? grade
               : flushed(grade);
}

template <Shape KIND, u32 AT>
__forceinline__ float bound(float x) {
    if constexpr (KIND == Shape::TRAPEZOID) return trapezoid(four<AT>(), four<AT + 4>(), x);
    return isnan(x) ? 0.0f : grade(KIND, four<AT>(), four<AT + 4>(), nullptr, x);
}

// Grades are not negative, so their bits are in the same order. Some devices take three integers at once.
__forceinline__ float lesser(float a, float b) {
    return __uint_as_float(min(__float_as_uint(a), __float_as_uint(b)));
}
__forceinline__ float greater(float a, float b) {
    return __uint_as_float(max(__float_as_uint(a), __float_as_uint(b)));
}

typedef float Slots[GAIN_SLOTS];

__forceinline__ u32 fire(Slots& slots, const float* row) {
    each<0, INPUT_COUNT>([&](auto input) {
        constexpr u32 INPUT = decltype(input)::value;
        float given = row[INPUT];
        float x = isnan(given) ? given
                               : clamp(given, __uint_as_float(WORD<LIMITS + 2 * INPUT>),
                                       __uint_as_float(WORD<LIMITS + 2 * INPUT + 1>));
        each<first_term(INPUT), first_term(INPUT + 1)>([&](auto term) {
            constexpr u32 TERM = decltype(term)::value, AT = SHAPES + 16 * TERM;
            constexpr Shape UPPER = Shape(WORD<KINDS + TERM> & 0xffff),
                            LOWER = Shape(WORD<KINDS + TERM> >> 16);
            float upper = slots[2 * TERM] = bound<UPPER, AT>(x);
            slots[2 * TERM + 1] = LOWER == Shape::SAME ? upper : fminf(bound<LOWER, AT + 8>(x), upper);
        });
    });
    float fired = 0.0f;
    each<0, RULE_COUNT>([&](auto rule) {
        constexpr u32 RULE = decltype(rule)::value, AT = RULES + 2 * RULE;
        constexpr u32 START = RULE == 0 ? 0 : WORD<AT - 1>;
        float upper = 1.0f, lower = 1.0f;
        // Whether the conditions before the last hold at all, and whether it does, as 1 or 0.
        float before = 1.0f, last = 1.0f;
        each<START, WORD<AT>>([&](auto link) {
            constexpr u32 SLOT = 2 * WORD<LINKS + decltype(link)::value>;
            // No grade above 0 is small enough to give less than 1.
            before *= last;
            last = __saturatef(slots[SLOT] * MAX_FLOAT);
            // No plain grade is above 1.
            constexpr bool IS_FIRST = decltype(link)::value == START;
            upper = IS_FIRST ? slots[SLOT] : lesser(upper, slots[SLOT]);
            lower = IS_FIRST ? slots[SLOT + 1] : lesser(lower, slots[SLOT + 1]);
        });
        fired = fmaf(before, last, fired);
        each<WORD<AT>, WORD<AT + 1>>([&](auto link) {
            constexpr u32 SLOT = 2 * WORD<LINKS + decltype(link)::value>;
            slots[SLOT] = greater(slots[SLOT], upper);
            slots[SLOT + 1] = greater(slots[SLOT + 1], lower);
        });
    });
    return fired;
}

// `Piece::whole`, by its entries. The conversion takes what is below 0 to 0.
template <u32 FIRST>
__forceinline__ Sums whole(Piece piece) {
    if constexpr (FIRST == 0) return piece.whole();
    u32 under = min(__float2uint_ru((piece.level - piece.line.x) * piece.line.z), (u32)piece.line.w);
    float4 parts = entry<FIRST>(under);
    Sums sums = Sums{parts.x, parts.y} + Sums::at(parts.w, piece.level * parts.z);
    return piece.falls ? sums.mirrored(piece.line.w - 1.0f) : sums;
}

template <u32 INDEX>
struct UnrolledOutput {
    static constexpr u32 AT = OUTPUTS + 8 * INDEX, DEPTH = WORD<AT + 1>, RUN_COUNT = WORD<AT + 3>;
    template <u32 RUN>
    static constexpr u32 RUN_AT = RUNS + 4 * (WORD<AT + 2> + RUN);
    template <u32 RUN>
    static constexpr float SAMPLES = (WORD<RUN_AT<RUN>> & 0xffff) + 1;

    Sums lower, gains[RUN_COUNT];

    static __forceinline__ Scale scale() {
        return Scale::of(four<SCALES + 8 * INDEX>(), four<SCALES + 8 * INDEX + 4>());
    }

    __forceinline__ void sum_pieces(Slots& slots) {
        each<0, WORD<AT + 5>>([&](auto index) {
            constexpr u32 BLEND = decltype(index)::value, OF = BLENDS + 3 * (WORD<AT + 4> + BLEND);
            float a = slots[WORD<OF>], b = slots[WORD<OF + 1>];
            slots[GRADE_SLOTS + BLEND] = WORD<OF + 2> ? fminf(a, b) : fmaxf(a, b);
        });
        float start = 0.0f;
        each<0, RUN_COUNT>([&](auto index) {
            constexpr u32 RUN = decltype(index)::value, OF = RUN_AT<RUN>, LOWERS = WORD<OF> >> 16;
            auto add = [&](auto layer) {
                constexpr u32 LAYER = decltype(layer)::value, NUMBERS = TABLE + WORD<OF + 3> + 8 * LAYER;
                float level = slots[WORD<LAYERS + WORD<OF + 1> + LAYER>];
                Piece piece = Piece::of(four<NUMBERS>(), four<NUMBERS + 4>(), level, false);
                constexpr u32 FIRST = SUMS[WORD<OF + 1> + LAYER];
                Sums sums = whole<FIRST>(piece);
                if (piece.before != 0.0f) sums = sums.shifted(piece.before);
                gains[RUN] = LAYER == 0 ? sums : gains[RUN] + sums;
            };
            each<0, LOWERS>(add);
            lower = RUN == 0 ? gains[RUN] : lower + gains[RUN].shifted(start);
            each<LOWERS, WORD<OF + 2>>(add);
            start += SAMPLES<RUN>;
        });
        lower = lower.scaled(-1.0f);
    }

    // The step at which a walk ends, or RUN_COUNT if the set is empty, and the sums before and after it.
    template <bool BACKWARD>
    __forceinline__ LastRun walk() const {
        // Steps take turns to write these two until the walk ends, which saves copying them.
        Sums both[2] = {BACKWARD ? lower.mirrored(WORD<AT> - 1.0f) : lower};
        bool found = false;
        u32 last = 0;
        float start = 0.0f;
        each<0, RUN_COUNT>([&](auto index) {
            constexpr u32 STEP = decltype(index)::value, RUN = BACKWARD ? RUN_COUNT - 1 - STEP : STEP;
            Sums gain = BACKWARD ? gains[RUN].mirrored(SAMPLES<RUN> - 1.0f) : gains[RUN];
            if (STEP > 0) gain = gain.shifted(start);
            Sums &before = both[STEP % 2], &after = both[1 - STEP % 2];
            if (!found) {
                after = before + gain;
                last = STEP;
            }
            start += SAMPLES<RUN>;
            found |= after.is_before(start);
        });
        bool is_odd = last % 2;
        return {found ? last : RUN_COUNT, 0.0f, is_odd ? both[1] : both[0], is_odd ? both[0] : both[1]};
    }

    // An end of the interval, from the run at which its walk ends.
    template <bool BACKWARD>
    static __forceinline__ float end(Scratch scratch, LastRun last) {
        constexpr u32 OF = 4 * INDEX + 2 * BACKWARD;
        float4 run = entry<WALK<OF>>(last.index);
        last.start = run.x;
        last.before = last.before.shifted(-last.start);
        Piece pieces[DEPTH];
        float signs[DEPTH];
        each<0, DEPTH>([&](auto index) {
            constexpr u32 PLACE = decltype(index)::value, LINES = WALK<OF> + (2 * PLACE + 1) * RUN_COUNT;
            float4 rest = entry<LINES + RUN_COUNT>(last.index);
            pieces[PLACE] = {entry<LINES>(last.index),
                             *(float*)((char*)scratch.first + __float_as_uint(rest.x)), rest.z,
                             rest.w != 0.0f};
            signs[PLACE] = rest.y;
        });
        Refinement search = Refinement::of(last, run.y);
        for (Sums sums = last.before; search.moves(WORD<AT>, sums);) {
            sums = last.before;
            each<0, DEPTH>([&](auto index) {
                constexpr u32 PLACE = decltype(index)::value, T = WALK<OF + 1> + 4 * PLACE;
                Traits traits = {TRAIT<T>, TRAIT<T + 1>, TRAIT<T + 2>, TRAIT<T + 3>, true};
                Sums part = pieces[PLACE].part(search.taken, traits);
                // A product with a sign is exact.
                sums = {fmaf(part.mass, signs[PLACE], sums.mass),
                        fmaf(part.moment, signs[PLACE], sums.moment)};
            });
        }
        return (last.start + search.least) * (BACKWARD ? -scale().step : scale().step) +
               (BACKWARD ? scale().last : scale().first);
    }

    __forceinline__ Ends reduce(const Program& p, Scratch scratch, Slots& slots) {
        sum_pieces(slots);
        if constexpr (Method(WORD<AT + 6> >> 16) != Method::EXACT) {
            Sums upper = lower;
            float start = 0.0f;
            each<0, RUN_COUNT>([&](auto run) {
                upper = upper + gains[decltype(run)::value].shifted(start);
                start += SAMPLES<decltype(run)::value>;
            });
            float value = blend(Output(p, INDEX), lower, upper, scale().first, scale().step);
            return {upper.mass > 0.0f, value, value};
        } else {
            LastRun left = walk<false>(), right = walk<true>();
            if (max(left.index, right.index) == RUN_COUNT) return {false};
            each<0, GRADE_SLOTS - 2 * TERM_COUNT + WORD<AT + 5>>([&](auto level) {
                scratch[decltype(level)::value] = slots[2 * TERM_COUNT + decltype(level)::value];
            });
            return {true, end<false>(scratch, left), end<true>(scratch, right)};
        }
    }
};

// Two blocks are to fit on a multiprocessor, which limits the registers.
extern "C" __global__ void __launch_bounds__(BLOCK, 2) infer_unrolled(Program p, Job job) {
#pragma unroll
    for (u32 first = 0; first < ENTRY_COUNT; first += BLOCK) {
        u32 at = first + threadIdx.x;
        if (at < ENTRY_COUNT) shared[at] = __ldg((const float4*)ENTRIES + at);
    }
    __syncthreads();
    Scratch scratch = {(float*)(shared + ENTRY_COUNT) + threadIdx.x};
    // Each row's inputs are fetched while the row before it is evaluated.
    float inputs[INPUT_COUNT], next[INPUT_COUNT];
    auto fetch = [&](size_t row) {
        const float* given = job.rows + min(row, job.count - 1) * INPUT_COUNT;
#pragma unroll
        for (u32 input = 0; input < INPUT_COUNT; input++) next[input] = given[input];
    };
    size_t row = (size_t)blockIdx.x * BLOCK + threadIdx.x;
    fetch(row);
#pragma unroll 1
    for (; row < job.count; row += gridDim.x * BLOCK) {
#pragma unroll
        for (u32 input = 0; input < INPUT_COUNT; input++) inputs[input] = next[input];
        fetch(row + gridDim.x * BLOCK);
        Slots slots = {};
        bool is_blank = job.is_blank(inputs, INPUT_COUNT);
        job.put_fired(row, fire(slots, inputs), is_blank);
        each<0, OUTPUT_COUNT>([&](auto index) {
            constexpr u32 INDEX = decltype(index)::value;
            UnrolledOutput<INDEX> output = {};
            float estimate[3];
            write_estimate(output.scale(), output.reduce(p, scratch, slots), estimate);
            job.put(row * OUTPUT_COUNT + INDEX, estimate, is_blank);
        });
    }
}
