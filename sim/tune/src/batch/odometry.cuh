// The twin of odometry.rs.
#pragma once

#include "gyro.cuh"
#include "plant.cuh"

struct Odometry {
    Frame frame;
    StepSum steps;
    GyroBias bias;
    // The result of the last update.
    Frame pose;
    Twist twist;

    void update(Plant& plant, const Chassis& chassis, Realism realism) {
        Twist travel = plant.by_encoders(chassis.base, plant.travel);
        twist = plant.by_encoders(chassis.base, plant.rolling);
        if (chassis.has_gyro) {
            twist.w = bias.correct(plant.read_gyro(realism, chassis.tick_s), !(travel != Twist{}));
            travel.w = twist.w * chassis.tick_s;
        }
        Frame step = travel.arc(1.0f).frame();
        Point origin = steps.add(frame.origin, step.origin.rotated(frame.heading));
        Point heading = step.heading.rotated(frame.heading);
        frame = {origin, heading * (0.5f * (3.0f - heading.dot(heading)))};
        pose = Pose{origin, frame.heading.bearing()}.frame();
        plant.travel = {};
    }
};
