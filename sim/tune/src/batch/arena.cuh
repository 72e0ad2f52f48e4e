// What the kernels are handed. cuda/arena.rs has the same structs, field for field.
#pragma once

#include "infer.cuh"
#include "odometry.cuh"
#include "policy.cuh"
#include "sensors.cuh"

enum Outcome : u32 { REACHED, COLLIDED, TIMEOUT, STOPPED };

struct Course {
    Layout layout;
    Pose start;
    Point goal;
    u32 has_goal;
    float goal_radius_m, within_m, clock_after_m, movers_speed;
};

struct Trial {
    u32 course, seed;
    float limit_s;
    u32 arming_tick;
    Flaws flaws;
};

struct Report {
    Outcome outcome;
    u32 ticks;
    float time_s, nearest_m, headway_m, swerving;
    Pose pose;
};

// A place on the list of live drives: which drive of the batch it is, and where its state is.
struct alignas(8) Entry {
    u32 number, state;
};

// A row for one program, and where among the answers its answer is.
struct alignas(16) Question {
    float2 row;
    u32 program, answer;
};

struct Judge {
    static constexpr float STRIDE_RADII = 8.0f;

    Report report;
    Point stride_end;
    // When the course's clock started, or until it has, when the robot was armed.
    double zero_s;
    bool has_started;
};

// The host sees only the size of this.
struct Drive {
    static constexpr u32 MAX_STEPS = 20;

    LocalGrid memory;
    // Where each step of the last tick ended.
    Frame passed[MAX_STEPS];
    Plant plant;
    Odometry odometry;
    Sensors sensors;
    GuardState guard;
    Policy policy;
    Judge judge;
    u32 trial, course, program;
    float sensor_age_ms;
    Twist wanted;
};

static_assert(sizeof(Drive) <= 4224, "see DRIVE_BYTES");
static_assert(sizeof(Sector) == 8, "see SECTOR_BYTES");

struct Arena {
    Sensor sensor;
    const u32* atlas;
    const Course* courses;
    const Trial* trials;
    const fuzzy::Program* programs;
    Drive* drives;
    Report* reports;
    // For each place on the list: its entry, whether that has ended, its ranges, and `width` questions.
    const Entry* live;
    u32* has_ended;
    Range* ranges;
    Question* questions;
    // Those that must be evaluated, and how many.
    Question* open;
    u32* open_count;
    // One of no rule, then those of each program's clear sectors, and then those of the questions.
    Fusion* answers;
    float* spill;
    // The sectors of each place. It is null for rules that see only a sector, which are sifted.
    Sector* sectors;
    const Feed* feeds;
    Chassis chassis;
    SectorInputs sector_inputs;
    Controls controls;
    // The rules can speak only of `width` sectors, from this one.
    u32 first_sector, width;
    u32 program_count, trial_count, spill_floats, tick_ms, steps;
    float step_s;

    Drive& drive(u32 place) const { return drives[live[place].state]; }
    Range* ranges_of(u32 place) const { return ranges + (size_t)place * sensor.max_ranges; }
    Situation situation(const Drive& drive) const {
        const Course& course = courses[drive.course];
        return {drive.odometry.pose, course.has_goal != 0, course.goal, drive.judge.report.ticks * tick_ms};
    }
    u32 clear_answer(u32 program, bool is_left, u32 column) const {
        return 1 + (2 * program + is_left) * width + column;
    }
    u32 own_answer(u32 place, u32 column) const { return 1 + (2 * program_count + place) * width + column; }
};
