// The twin of the steering in variant.rs.
#pragma once

#include "rollout.cuh"

struct Phase {
    float until_s, swerve_rad, speed_share, turn_share;
};

struct Variant {
    float deviation_gain, rule_relief, turn_gain, turn_only_rad, hops;
    Phase phases[PHASES];

    Twist steer(const Rollout& rollout, Advice advice) const {
        Twist top = rollout.base().top;
        Phase now = {0.0f, 0.0f, 1.0f, 1.0f};
        for (u32 at = PHASES; at-- > 0;)
            if (phases[at].until_s > rollout.time_s) now = phases[at];
        float pull = advice.pull + (1.0f - advice.pull) * rule_relief;
        float speed = advice.speed + (1.0f - advice.speed) * rule_relief;
        float error = deviation_gain * advice.turn_rad + pull * rollout.aim_rad() + now.swerve_rad;
        float off = error / turn_only_rad;
        float cruise = fminf(speed * top.v, rollout.speed_limit()) * fmaxf(1.0f - off * off, 0.0f);
        return {fminf(fminf(cruise, rollout.speed_among_movers()), now.speed_share * top.v),
                lane::within(turn_gain * error, now.turn_share * top.w)};
    }
};
