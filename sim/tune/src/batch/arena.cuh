// What the kernels are handed. cuda/arena.rs has the same structs, field for field.
#pragma once

#include "escape.cuh"
#include "guard.cuh"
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
    float goal_radius_m, within_m, clock_after_m, movers_speed, timeout_s;
};

struct Trial {
    u32 course, seed;
    float limit_s;
    u32 arming_tick;
    Flaws flaws;

    Realism realism() const { return {seed, flaws.is_real}; }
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

// What to tell the rules of one sector, and where among the answers theirs is. That also says who asks.
struct alignas(16) Question {
    Sighting sighting;
    u32 answer;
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

    Coverage coverage;
    MemoryState memory;
    // Where the last tick began, and where each of its steps ended.
    Pose passed[MAX_STEPS + 1];
    Plant plant;
    Odometry odometry;
    Hearing hearing;
    // Whether it is still where it last bumped into something, and where that was.
    u32 is_bumping;
    Point bumped_at;
    Commands sent;
    Stall stall;
    // Whether the guard had to search on this tick.
    bool has_searched;
    Policy policy;
    escape::State escape;
    Judge judge;
    u32 trial, course, program;
    float sensor_age_ms;
    Twist wanted;
};

static_assert(sizeof(Question) == sizeof(Fusion));
static_assert(sizeof(Drive) <= DRIVE_BYTES && sizeof(Layer) <= LAYER_BYTES && sizeof(Sector) == SECTOR_BYTES);

// What a drive keeps for its escape. The host sees only the size of this.
struct EscapeStore {
    escape::Store arrays;
    Sector sectors[SECTORS];
    bool are_moving[SECTORS];
};

static_assert(sizeof(EscapeStore) <= ESCAPE_BYTES);

struct Episode {
    u32 seed, number, is_over;
    // The distance to the goal before this step.
    float before_m;
};

static_assert(sizeof(Episode) == 4 * EPISODE_WORDS && MAX_MOUNTS == warp::LANES);

// What environments have in place of rules.
struct Exchange {
    // Unless it is null, every environment begins afresh with one of these.
    const u32* seeds;
    const float* actions;
    float *observations, *results;
    Episode* episodes;
    // The last range of each mount.
    Range* latest;
    const Flaws* flaws;
    const float* max_ranges_m;
    u32 course_count, flaw_count, width, is_guarded, has_sectors;
};

struct Arena {
    Sensor sensors[MAX_SENSORS];
    const u32* atlas;
    const Course* courses;
    Trial* trials;
    const fuzzy::Program* programs;
    Drive* drives;
    // Each of those has one for each sensor.
    Layer* layers;
    // And one of these, unless there are no detours.
    EscapeStore* escape_stores;
    // And `crowd_bytes` of these.
    char* crowds;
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
    // The sectors of each place. It is null for rules that see only a sector.
    Sector* sectors;
    const Feed* feeds;
    Exchange exchange;
    Chassis chassis;
    SectorInputs sector_inputs;
    Controls controls;
    // The room for the ranges of one tick is a multiple of 4.
    u32 sensor_count, max_ranges, crowd_bytes;
    // The rules can speak only of `width` sectors, from this one.
    u32 first_sector, width;
    u32 program_count, trials_per_program, spill_floats, tick_ms, steps;
    float step_s;

    Drive& drive(u32 place) const { return drives[live[place].state]; }
    EscapeStore& escape_store(u32 place) const { return escape_stores[live[place].state]; }
    people::Crowd* crowd(u32 place) const {
        return (people::Crowd*)(crowds + (size_t)live[place].state * crowd_bytes);
    }
    Range* ranges_of(u32 place) const { return ranges + (size_t)place * max_ranges; }
    u32 now_ms(const Drive& drive) const { return drive.judge.report.ticks * tick_ms; }
    LocalGrid grid(u32 place) const {
        return {drive(place).coverage, layers + (size_t)live[place].state * sensor_count, sensor_count,
                chassis.sizes.cell_m};
    }
    Memory memory(u32 place) const { return {chassis, drive(place).memory, grid(place)}; }
    Situation situation(const Drive& drive) const {
        const Course& course = courses[drive.course];
        return {drive.odometry.pose, course.has_goal != 0, course.goal,
                course.within_m,     now_ms(drive),        drive.stall};
    }
    u32 clear_answer(u32 program, bool is_left, u32 column) const {
        return 1 + (2 * program + is_left) * width + column;
    }
    u32 own_answer(u32 place, u32 column) const { return 1 + (2 * program_count + place) * width + column; }
};
