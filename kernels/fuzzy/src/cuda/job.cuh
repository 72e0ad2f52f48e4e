// One launch's rows, and where their answers go.
#pragma once

#include "infer.cuh"

struct Job {
    const float* rows;
    size_t count;
    float* answers;
    // It is null if it is not wanted.
    unsigned* fired;
    float* spill;
    unsigned has_intervals, propagates_nan;

    // Whether the answers to `row` are to be NaN.
    bool is_blank(const float* row, unsigned inputs) const {
        bool has_nan = false;
        for (unsigned input = 0; input < inputs; input++) has_nan |= isnan(row[input]);
        return has_nan && propagates_nan;
    }

    void put_fired(size_t row, unsigned rules, bool is_blank) const {
        if (fired) fired[row] = is_blank ? 0 : rules;
    }

    // Writes an estimate as the answer with this number, counted through every row.
    void put(size_t answer, const float (&estimate)[3], bool is_blank) const {
        auto shown = [&](int part) { return is_blank ? __uint_as_float(0x7fc00000) : estimate[part]; };
        if (has_intervals) {
            for (int part = 0; part < 3; part++) answers[3 * answer + part] = shown(part);
        } else {
            answers[answer] = shown(0);
        }
    }
};
