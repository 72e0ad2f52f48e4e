// The twin of plant.rs.
#pragma once

#include "guard.cuh"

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
    Twist odometry_gain, twist, travel;
    StepSum steps;
    Commands commands;

    // `twist`, rounded by its conversion to wheel speeds and back.
    static Twist through_wheels(const Base& base, Twist twist) {
        float difference = 0.5f * twist.w * base.track_m, left = twist.v - difference,
              right = twist.v + difference;
        return {0.5f * (left + right), (right - left) / base.track_m};
    }

    void command(const Base& base, Twist command) { commands.push(through_wheels(base, command)); }

    void advance(const Chassis& chassis, float brakes, float seconds) {
        Twist command = commands.aged(chassis.delay_ticks), from = twist;
        Base base = body::with_brakes(chassis.base, brakes, from, command);
        twist = body::follow(base, from, command, seconds);
        Twist mean = body::mean(base, from, twist, seconds);
        Pose turned = Pose{{}, pose.yaw}.then(mean.arc(seconds));
        pose = {steps.add(pose.position, turned.position), turned.yaw};
        travel = {travel.v + mean.v * seconds, travel.w + mean.w * seconds};
    }

    Twist by_encoders(const Base& base, Twist exact) const {
        return through_wheels(base, {exact.v * odometry_gain.v, exact.w * odometry_gain.w});
    }
};
