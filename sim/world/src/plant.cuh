// The twin of plant.rs.
#pragma once

#include "realism.cuh"
#include "stop.cuh"

// The twin of `StepSum`.
struct StepSum {
    Point remainder;

    static float along(float from, float step, float& remainder) {
        step += remainder;
        float to = from + step;
        remainder = fabsf(to) < 256.0f ? 0.0f : step - (to - from);
        return to;
    }

    Point add(Point from, Point step) {
        return {along(from.x, step.x, remainder.x), along(from.y, step.y, remainder.y)};
    }
};

struct Plant {
    Pose pose;
    Twist odometry_gain;
    Slip slip;
    Twist rolling, lagging, travel;
    StepSum steps;
    Commands commands;
    u32 readings;

    // `twist`, rounded by its conversion to wheel speeds and back.
    static Twist through_wheels(const Base& base, Twist twist) {
        float difference = 0.5f * twist.w * base.track_m, left = twist.v - difference,
              right = twist.v + difference;
        return {0.5f * (left + right), (right - left) / base.track_m};
    }

    void command(const Base& base, Twist command) { commands.push(through_wheels(base, command)); }

    void advance(const Chassis& chassis, float brakes, float seconds) {
        Twist command = commands.aged(chassis.delay_ticks), from = rolling;
        auto lag = [&](float old, float next) {
            float behind = (old - next) * (slip.lag_s / (slip.lag_s + seconds));
            return fabsf(behind) < CAUGHT_UP ? next : next + behind;
        };
        lagging = {lag(lagging.v, command.v), lag(lagging.w, command.w)};
        Base base = body::with_brakes(chassis.base, brakes, from, lagging);
        rolling = body::follow(base, from, lagging, seconds);
        Twist mean = body::mean(base, from, rolling, seconds);
        travel = {travel.v + mean.v * seconds, travel.w + mean.w * seconds};

        Pose arc = Twist{mean.v, mean.w * slip.turn_gain}.arc(seconds);
        arc.position = arc.position + (Point{1.0f, 0.0f} - Point::toward(arc.yaw)) * slip.pivot_m;
        Pose turned = Pose{{}, pose.yaw}.then(arc);
        pose = {steps.add(pose.position, turned.position), turned.yaw};
    }

    void block(Pose at) {
        pose = at;
        rolling = {};
    }

    // The gyro's mean rate over the `seconds` of `travel`.
    float read_gyro(Realism realism, float seconds) {
        return travel.w * slip.turn_gain / seconds + realism.gyro_error(++readings);
    }

    Twist by_encoders(const Base& base, Twist exact) const {
        return through_wheels(base, {exact.v * odometry_gain.v, exact.w * odometry_gain.w});
    }
};
