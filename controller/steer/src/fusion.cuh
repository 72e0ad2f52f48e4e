// The twin of fusion.rs.
#pragma once

#include "bindings.cuh"
#include "infer.cuh"

struct alignas(16) Fusion {
    float turn, speed, pull;
    u32 answered;

    static Fusion empty(const Controls& controls) {
        return {0.0f, controls.speed_is_share ? 1.0f : MAX_MAGNITUDE, 1.0f, 0};
    }

    static float read(OutputBinding binding, const float (&estimate)[3], bool is_turn) {
        if (!binding.is_cautious) return binding.scale.apply(estimate[0]);
        float one = binding.scale.apply(estimate[1]), other = binding.scale.apply(estimate[2]);
        float low = other < one ? other : one, high = other < one ? one : other;
        if (is_turn) return low + high == 0.0f ? 0.0f : low + high < 0.0f ? low : high;
        return high < 0.0f ? high : low < 0.0f ? 0.0f : low;
    }

    // What the rules answer for one row.
    __forceinline__ static Fusion ask(const Controls& controls, const fuzzy::Program& program,
                                      fuzzy::Scratch scratch, const float* row) {
        if (fuzzy::fire(program, scratch, row) == 0) return empty(controls);
        float turn = 0.0f, speed = 0.0f, pull = 0.0f, go = 0.0f;
        // The loop avoids inlining `reduce`, which is large, four times.
#pragma unroll 1
        for (u32 part = 0; part < 4; part++) {
            OutputBinding binding = part == 0   ? controls.turn
                                    : part == 1 ? controls.speed
                                    : part == 2 ? controls.pull
                                                : controls.go;
            float found = binding.scale.offset;
            if (binding.output != UNBOUND) {
                float estimate[3];
                fuzzy::reduce(program, scratch, binding.output, estimate);
                found = read(binding, estimate, part == 0);
            }
            if (part == 0) turn = found;
            if (part == 1) speed = found;
            if (part == 2) pull = found;
            if (part == 3) go = found;
        }
        if (!(fabsf(turn) < MAX_MAGNITUDE && fabsf(speed) < MAX_MAGNITUDE && fabsf(pull) < MAX_MAGNITUDE &&
              fabsf(go) < MAX_MAGNITUDE))
            return empty(controls);
        if (controls.turning == Turning::WHEELS) {
            float left = turn, right = speed;
            turn = right - left, speed = 0.5f * (left + right);
        }
        if (go <= 0.0f || (controls.speed_is_share && speed < 0.0f)) speed = 0.0f;
        return {turn, speed, fmaxf(pull, 0.0f), 1};
    }

    void add(Fusion other) {
        turn += other.turn;
        speed = fminf(speed, other.speed);
        pull = fminf(pull, other.pull);
        answered += other.answered;
    }
};
