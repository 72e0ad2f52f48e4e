// Starts drives, moves their bodies and judges them. drive.cuh says how threads divide the work.

#include "drive.cuh"

extern "C" __global__ void __launch_bounds__(warp::LANES) start(Arena arena, u32 first, u32) {
    begin(arena, first + blockIdx.x);
}

// Whether the last tick had a collision, and in which `step`. If a bumper took the blow, the robot is put
// back instead.
bool has_collided(const Arena& arena, Drive& drive, u32& step) {
    __shared__ Frame bodies[Drive::MAX_STEPS];
    const Course& course = arena.courses[drive.course];
    const Chassis& chassis = arena.chassis;
    if (warp::lane() < arena.steps) bodies[warp::lane()] = drive.passed[warp::lane() + 1].frame();
    warp::sync();
    World world = {arena.atlas, course.layout, 1e-3 * arena.now_ms(drive)};
    double from_s = 1e-3 * (arena.now_ms(drive) - arena.tick_ms);
    float slide = chassis.base.top.w * chassis.motion.max_gain * chassis.motion.furthest_pivot_m();
    float closing_m = (chassis.base.top.v + slide + course.movers_speed) * chassis.tick_s;
    u32 touch = world.first_touch(chassis.footprint, bodies, arena.steps, arena.step_s, from_s, closing_m);
    step = min(touch, world.first_fall(0.5f * chassis.base.track_m, bodies, arena.steps));
    if (HAS_PEOPLE) {
        const people::Crowd& crowd = *arena.crowd(blockIdx.x);
        step = min(step, crowd.first_touch(chassis.footprint, bodies, arena.steps, arena.step_s, from_s));
    }
    if (step < touch) return true;
    if (touch == arena.steps) return false;

    Shooting then = shooting(arena, drive, drive.passed[touch], from_s + (touch + 1) * (double)arena.step_s);
    for (u32 index = 0; index < arena.sensor_count; index++) {
        const Sensor& sensor = arena.sensors[index];
        for (u32 member = 0; sensor.kind == SensorKind::BUMPERS && member < sensor.count; member++) {
            if (!then.is_pressed(sensor, member, chassis.footprint)) continue;
            if (warp::lane() > 0) return false;
            drive.plant.block(then.body);
            drive.is_bumping = 1;
            drive.bumped_at = then.body.position;
            return false;
        }
    }
    return true;
}

// Finishes judging the last tick, and reports the drive if it is over.
extern "C" __global__ void __launch_bounds__(warp::LANES, 32) judge(Arena arena, u32, u32) {
    if (warp::any(arena.has_ended[blockIdx.x])) return;
    Drive& drive = arena.drive(blockIdx.x);
    u32 step = 0;
    bool collided = drive.judge.report.ticks > 0 && has_collided(arena, drive, step);
    if (warp::lane() > 0) return;
    if ((drive.plant.pose.position - drive.bumped_at).norm() > BUMP_M) drive.is_bumping = 0;
    const Course& course = arena.courses[drive.course];
    bool seems_there =
        course.has_goal && (course.goal - drive.odometry.pose.origin).norm() <= course.within_m;
    if (!collided && !seems_there && drive.judge.report.outcome == STOPPED) return;
    Report& report = arena.reports[arena.live[blockIdx.x].number] = drive.judge.report;
    if (collided && report.outcome == STOPPED) report.time_s -= (arena.steps - 1 - step) * arena.step_s;
    if (collided) report.outcome = COLLIDED;
    arena.has_ended[blockIdx.x] = 1;
}

extern "C" __global__ void __launch_bounds__(THREADS) move(Arena arena, u32, u32 end) {
    if (thread_index() >= end || arena.has_ended[thread_index()]) return;
    Drive& drive = arena.drive(thread_index());
    const Trial trial = arena.trials[drive.trial];
    const Course course = arena.courses[drive.course];
    Plant plant = drive.plant;
    Judge judge = drive.judge;
    Report& report = judge.report;
    Twist command = drive.sent.newest[0];
    report.swerving += fabsf(command.w - drive.odometry.twist.w);
    plant.command(arena.chassis.base, command);
    drive.passed[0] = plant.pose;
    for (u32 step = 0; step < arena.steps; step++) {
        plant.advance(arena.chassis, trial.flaws.brakes, arena.step_s);
        drive.passed[step + 1] = plant.pose;
        if (report.outcome != STOPPED) continue;
        float distance_m = course.has_goal ? (course.goal - plant.pose.position).norm() : infinity();
        report.nearest_m = fminf(report.nearest_m, distance_m);
        if (report.ticks < trial.arming_tick) continue;
        double now_s = 1e-3 * (report.ticks * arena.tick_ms) + (step + 1) * (double)arena.step_s;
        if (!judge.has_started &&
            (plant.pose.position - course.start.position).norm() >= course.clock_after_m) {
            judge.has_started = true;
            judge.zero_s = now_s;
        }
        report.time_s = now_s - judge.zero_s;
        report.outcome = report.time_s >= trial.limit_s       ? TIMEOUT
                         : distance_m <= course.goal_radius_m ? REACHED
                                                              : STOPPED;
    }
    drive.odometry.update(plant, arena.chassis, trial.realism());
    float stride_m = (plant.pose.position - judge.stride_end).norm();
    if (stride_m >= Judge::STRIDE_RADII * arena.chassis.footprint.radius_m) {
        judge.stride_end = plant.pose.position;
        report.headway_m += stride_m;
    }
    report.ticks++;
    report.pose = plant.pose;
    drive.plant = plant;
    drive.judge = judge;
}
