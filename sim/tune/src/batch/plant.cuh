// The twin of plant.rs.
#pragma once

#include "guard.cuh"

struct Plant {
    Frame reckoned;
    Pose pose;
    Twist twist, travel, misjudged;
    Commands commands;
    // What the encoders last made of the pose and the velocity.
    Frame believed;
    Twist felt;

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
        pose = pose.then(mean.arc(seconds));
        travel = {travel.v + mean.v * seconds, travel.w + mean.w * seconds};
    }

    void reckon(const Base& base) {
        auto judged = [&](Twist exact) {
            return through_wheels(base, {exact.v * misjudged.v, exact.w * misjudged.w});
        };
        reckoned = reckoned.then(judged(travel).arc(1.0f).frame());
        reckoned.heading = reckoned.heading * (0.5f * (3.0f - reckoned.heading.dot(reckoned.heading)));
        believed = Pose{reckoned.origin, reckoned.heading.bearing()}.frame();
        travel = {};
        felt = judged(twist);
    }
};
