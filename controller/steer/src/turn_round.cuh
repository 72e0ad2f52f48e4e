// The twin of turn_round.rs.
#pragma once

#include "body.cuh"

struct TurnRound {
    enum Stage : u32 { FACING, BACKING_OUT, TURNING };

    Stage stage = FACING;
    // That of a turn.
    float side = 0.0f;
    Point moved = {};
    u32 moved_ms = 0;

    // Returns whether it has a `command` for this tick.
    bool steer(const Chassis& chassis, Frame body, u32 time_ms, float bearing, bool is_cramped,
               Twist& command, bool& is_moving) {
        Twist top = chassis.base.top;
        Point nose = body.origin + body.heading * chassis.footprint.radius_m;
        if (stage == FACING || (nose - moved).norm() > HELD_RADII * chassis.footprint.radius_m) {
            moved = nose;
            moved_ms = time_ms;
        }
        is_moving = time_ms - moved_ms < HELD_MS;
        bool is_behind = fabsf(bearing) > BEHIND_RAD;
        if (stage != TURNING || !is_behind) side = copysignf(1.0f, bearing);
        if ((stage == FACING && fabsf(bearing) <= BEGIN_RAD) || fabsf(bearing) < END_RAD) {
            stage = FACING;
        } else if (stage != TURNING && is_behind && is_cramped && is_moving) {
            stage = BACKING_OUT;
            command = {-BACKING_SPEED * top.v, body::clamp(bearing - PI * side, BACKING_RATE * top.w)};
        } else {
            stage = TURNING;
            command = {0.0f, body::clamp(side * TURNING_GAIN * fabsf(bearing), top.w)};
        }
        return stage != FACING;
    }
};
