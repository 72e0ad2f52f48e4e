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

    // What the rules answer for one row.
    __forceinline__ static Fusion ask(const Controls& controls, const fuzzy::Program& program,
                                      fuzzy::Scratch scratch, const float* row) {
        return answer(controls, fuzzy::fire(program, scratch, row), [&](u32 output) {
            float estimate[3];
            fuzzy::reduce(program, scratch, output, estimate);
            return estimate[0];
        });
    }

    // One row's answer. `value` gives that of an output.
    template <class Value>
    static Fusion answer(const Controls& controls, u32 fired, Value value) {
        if (fired == 0) return empty(controls);
        // The loop avoids inlining `value`, which is large, four times. Each byte is an output index.
        u32 outputs = (controls.turn.output & 0xff) | (controls.speed.output & 0xff) << 8 |
                      (controls.pull.output & 0xff) << 16 | controls.go.output << 24;
        float turn = 0.0f, speed = 0.0f, pull = 0.0f, go = 0.0f;
#pragma unroll 1
        for (u32 part = 0; part < 4; part++) {
            u32 output = outputs >> 8 * part & 0xff;
            if (output == (UNBOUND & 0xff)) continue;
            float found = value(output);
            if (part == 0) turn = found;
            if (part == 1) speed = found;
            if (part == 2) pull = found;
            if (part == 3) go = found;
        }
        turn = controls.turn.apply(turn), speed = controls.speed.apply(speed);
        pull = controls.pull.apply(pull), go = controls.go.apply(go);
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
