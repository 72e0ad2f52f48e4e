// The twin of picks.rs.
#pragma once

#include "fuzzy_tabulated.cuh"

namespace fuzzy {

struct Pick {
    float area_before = 0.0f, area_here = 0.0f, top = 0.0f, measure = 0.0f;
    Sums picked = {};
    bool is_open = true;

    void consider(const Output& output, float total, float place, float grade) {
        float area = area_before + area_here;
        bool is_top = !(grade < top * (1.0f - NEAR)), is_first = picked.mass == 0.0f, takes = is_top;
        if (output.method == Method::BISECTOR) {
            takes = area * 2.0f < total * (1.0f - NEAR);
        } else if (output.method == Method::INTERPOLATED_BISECTOR) {
            takes = is_open = is_open && !(total * (1.0f + NEAR) < area * 2.0f - grade);
            if (takes) measure = area;
        } else if (output.method == Method::MIDDLE_OF_FIRST_MAXIMUM) {
            is_open = is_open && (is_top || is_first);
            takes = is_open && is_top;
        } else if (output.method == Method::EXTREME_MAXIMUM) {
            Scale scale = output.scale();
            float score = fabsf(place - scale.p) * scale.q;
            takes = is_top && (is_first || score + 0.01f < measure);
            if (takes) {
                measure = score;
                picked = {};
            }
        }
        if (takes) picked = picked + Sums::at(place, 1.0f);
    }
};

inline Ends pick(const Program& p, Scratch scratch, const Output& output) {
    Pick pick;
    float total = 0.0f;
#pragma unroll 1
    for (u32 pass = 0; pass < 2; pass++) {
        float place = 0.0f;
        total = pick.area_before;
        pick.area_before = 0.0f;
#pragma unroll 1
        for (u32 index = 0; index < output.run_count; index++) {
            Run run = output.run(index);
            float grades[RUN_SAMPLES];
            outlines(p, scratch, output, run, 1.0f, grades);
#pragma unroll 1
            for (u32 sample = 0; sample < run.samples; sample++, place += 1.0f) {
                pick.area_here += grades[sample];
                pick.top = fmaxf(pick.top, grades[sample]);
                if (pass == 1) pick.consider(output, total, place, grades[sample]);
            }
            pick.area_before += pick.area_here;
            pick.area_here = 0.0f;
        }
    }
    float place = output.method == Method::BISECTOR ? pick.picked.mass
                  : output.method == Method::INTERPOLATED_BISECTOR
                      ? pick.picked.mass - 1.0f + pick.measure / total
                      : pick.picked.centroid();
    Scale scale = output.scale();
    return {total > 0.0f, place * scale.step + scale.first, place * scale.step + scale.first};
}

}  // namespace fuzzy
