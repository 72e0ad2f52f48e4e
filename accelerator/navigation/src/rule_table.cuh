// The twin of the look-up in rule_table.rs.
#pragma once

#include "lanes.cuh"

struct Advice {
    float turn_rad = 0.0f, speed = 1.0f, pull = 1.0f;
};

struct RuleTable {
    const int* entries;
    float reach_m;

    void ask(Advice& advice, float bearing_rad, float gap_m) const {
        float root = sqrtf(fmaxf(gap_m, 0.0f) * (1.0f / reach_m));
        int gap = lane::bin(root * (GAPS - 1), GAPS);
        int entry = __ldg(entries + lane::bin((bearing_rad + PI) * (BEARINGS / TAU), BEARINGS) * GAPS + gap);
        advice.turn_rad += (entry >> 16) * (1.0f / TURN_PARTS);
        advice.speed = fminf(advice.speed, (entry & 255) * (1.0f / 255.0f));
        advice.pull = fminf(advice.pull, (entry >> 8 & 255) * (1.0f / 255.0f));
    }
};
