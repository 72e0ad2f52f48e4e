// batch.cu's `infer_shared` for one small, plain program, which the prelude gives as constants.
//
// Every loop over the program is unrolled, so its numbers become immediates and its scratch registers. Only
// the last run of a walk differs from thread to thread, and is read from memory. A piece with no level adds
// zero, which is quicker than a branch. The bits are those of the interpreter.

#include "job.cuh"

using namespace fuzzy;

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

typedef float Slots[GAIN_SLOTS];

__forceinline__ u32 fire(Slots& slots, const float* row) {
    each<0, INPUT_COUNT>([&](auto input) {
        constexpr u32 INPUT = decltype(input)::value;
        float given = row[INPUT];
        float x = clamp(given, __uint_as_float(WORD<LIMITS + 2 * INPUT>),
                        __uint_as_float(WORD<LIMITS + 2 * INPUT + 1>));
        each<first_term(INPUT), first_term(INPUT + 1)>([&](auto term) {
            constexpr u32 TERM = decltype(term)::value, AT = SHAPES + 16 * TERM;
            constexpr Shape UPPER = Shape(WORD<KINDS + TERM> & 0xffff),
                            LOWER = Shape(WORD<KINDS + TERM> >> 16);
            float upper = isnan(given) ? 0.0f : grade(UPPER, four<AT>(), four<AT + 4>(), nullptr, x);
            slots[2 * TERM] = upper;
            slots[2 * TERM + 1] =
                LOWER == Shape::SAME
                    ? upper
                    : fminf(grade(LOWER, four<AT + 8>(), four<AT + 12>(), nullptr, x), upper);
        });
    });
    u32 fired = 0;
    each<0, RULE_COUNT>([&](auto rule) {
        constexpr u32 RULE = decltype(rule)::value, AT = RULES + 2 * RULE;
        float upper = 1.0f, lower = 1.0f;
        each<RULE == 0 ? 0 : WORD<AT - 1>, WORD<AT>>([&](auto link) {
            constexpr u32 SLOT = 2 * WORD<LINKS + decltype(link)::value>;
            upper = fminf(upper, slots[SLOT]);
            lower = fminf(lower, slots[SLOT + 1]);
        });
        fired += upper > 0.0f;
        each<WORD<AT>, WORD<AT + 1>>([&](auto link) {
            constexpr u32 SLOT = 2 * WORD<LINKS + decltype(link)::value>;
            slots[SLOT] = fmaxf(slots[SLOT], upper);
            slots[SLOT + 1] = fmaxf(slots[SLOT + 1], lower);
        });
    });
    return fired;
}

template <u32 INDEX>
struct UnrolledOutput {
    static constexpr u32 AT = OUTPUTS + 8 * INDEX, DEPTH = WORD<AT + 1>, RUN_COUNT = WORD<AT + 3>;
    template <u32 RUN>
    static constexpr u32 RUN_AT = RUNS + 4 * (WORD<AT + 2> + RUN);
    template <u32 RUN>
    static constexpr float SAMPLES = (WORD<RUN_AT<RUN>> & 0xffff) + 1;

    Sums lower, gains[RUN_COUNT];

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
                gains[RUN] =
                    gains[RUN] + (piece.before == 0.0f ? piece.whole() : piece.whole().shifted(piece.before));
            };
            each<0, LOWERS>(add);
            lower = lower + gains[RUN].shifted(start);
            each<LOWERS, WORD<OF + 2>>(add);
            start += SAMPLES<RUN>;
        });
        lower = lower.scaled(-1.0f);
    }

    template <bool BACKWARD>
    __forceinline__ Walk walk(Sums total) const {
        Walk walk = {BACKWARD, total};
        each<0, RUN_COUNT>([&](auto step) {
            constexpr u32 RUN = BACKWARD ? RUN_COUNT - 1 - decltype(step)::value : decltype(step)::value;
            walk.take(RUN, SAMPLES<RUN>, gains[RUN]);
        });
        return walk;
    }

    static __forceinline__ float end(const Program& p, Scratch scratch, const Output& output, Walk walk) {
        Run run = output.run(walk.last.index);
        Piece pieces[DEPTH];
#pragma unroll
        for (u32 layer = 0; layer < DEPTH; layer++) {
            pieces[layer] = layer < run.layers
                                ? piece_of(p, run, layer, scratch[__ldg(p.layers + run.first_layer + layer)],
                                           walk.backward)
                                : Piece{};
        }
        return walk.end(output.scale(), refine(output, walk.last_run(), run.samples, [&](auto take) {
#pragma unroll
                            for (u32 layer = 0; layer < DEPTH; layer++) take(pieces[layer]);
                        }));
    }

    __forceinline__ Ends reduce(const Program& p, Scratch scratch, const Output& output, Slots& slots) {
        sum_pieces(slots);
        Walk left = walk<false>(lower);
        if constexpr (Method(WORD<AT + 6> >> 16) != Method::EXACT) {
            float value = blend(output, lower, left.total, output.scale().first, output.scale().step);
            return {left.total.mass > 0.0f, value, value};
        } else {
            Walk right = walk<true>(lower.mirrored(output.samples - 1.0f));
            if (!left.found || !right.found) return {false};
            each<2 * TERM_COUNT, GRADE_SLOTS + WORD<AT + 5>>(
                [&](auto slot) { scratch[decltype(slot)::value] = slots[decltype(slot)::value]; });
            return {true, end(p, scratch, output, left), end(p, scratch, output, right)};
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) infer_shared(Program p, Job job) {
    extern __shared__ float shared[];
    size_t row = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (row >= job.count) return;
    Slots slots = {};
    const float* inputs = job.rows + row * INPUT_COUNT;
    bool is_blank = job.is_blank(inputs, INPUT_COUNT);
    job.put_fired(row, fire(slots, inputs), is_blank);
    each<0, OUTPUT_COUNT>([&](auto index) {
        constexpr u32 INDEX = decltype(index)::value;
        Output output(p, INDEX);
        Ends ends = UnrolledOutput<INDEX>{}.reduce(p, Scratch{shared + threadIdx.x}, output, slots);
        float estimate[3];
        write_estimate(output, ends, estimate);
        job.put(row * OUTPUT_COUNT + INDEX, estimate, is_blank);
    });
}
