// The twin of turn_round.rs.
#pragma once

#include "body.cuh"

struct TurnRound {
    enum Stage : u32 { FACING, BACKING_OUT, TURNING, SHUNTING };

    Stage stage = FACING;
    // That of a turn.
    float side = 0.0f;
    Point moved = {};
    u32 moved_ms = 0, shunts = 0, shunted_ms = 0;

    // Returns whether it has a `command` for this tick.
    bool steer(const Chassis& chassis, Frame body, u32 time_ms, float bearing, bool is_cramped,
               Twist& command, bool& is_moving) {
        Twist top = chassis.base.top;
        Point nose = body.origin + body.heading * chassis.footprint.radius_m;
        if (stage == FACING) shunts = 0;
        if (stage == FACING || (nose - moved).norm() > HELD_RADII * chassis.footprint.radius_m) {
            moved = nose;
            moved_ms = time_ms;
        }
        is_moving = time_ms - moved_ms < HELD_MS;
        bool is_behind = fabsf(bearing) > BEHIND_RAD;
        if (stage != TURNING || !is_behind) side = copysignf(1.0f, bearing);
        float shunt_ms = 1e3f * SHUNT_RADII * chassis.footprint.radius_m / (BACKING_SPEED * top.v);
        if ((stage == FACING && fabsf(bearing) <= BEGIN_RAD) || fabsf(bearing) < END_RAD) {
            stage = FACING;
        } else if (stage == SHUNTING) {
            if (float(time_ms - shunted_ms) >= shunt_ms) {
                moved_ms = time_ms;
                stage = TURNING;
            }
        } else if (!is_moving && shunts < MAX_SHUNTS) {
            shunts++;
            shunted_ms = time_ms;
            stage = SHUNTING;
        } else {
            stage = stage != TURNING && is_behind && is_cramped ? BACKING_OUT : TURNING;
        }
        if (stage == BACKING_OUT) {
            command = {-BACKING_SPEED * top.v, body::clamp(bearing - PI * side, BACKING_RATE * top.w)};
        } else if (stage == SHUNTING) {
            command = {BACKING_SPEED * top.v, 0.0f};
        } else {
            command = {0.0f, body::clamp(side * TURNING_GAIN * fabsf(bearing), top.w)};
        }
        return stage != FACING;
    }
};
