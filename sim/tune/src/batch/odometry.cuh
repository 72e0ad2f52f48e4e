// The twin of odometry.rs.
#pragma once

#include "plant.cuh"

struct Odometry {
    Frame frame;
    StepSum steps;
    // The result of the last update.
    Frame pose;
    Twist twist;

    void update(Plant& plant, const Base& base) {
        Frame step = plant.by_encoders(base, plant.travel).arc(1.0f).frame();
        Point origin = steps.add(frame.origin, step.origin.rotated(frame.heading));
        Point heading = step.heading.rotated(frame.heading);
        frame = {origin, heading * (0.5f * (3.0f - heading.dot(heading)))};
        pose = Pose{origin, frame.heading.bearing()}.frame();
        twist = plant.by_encoders(base, plant.twist);
        plant.travel = {};
    }
};
