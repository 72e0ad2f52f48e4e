// Whole drives: the twin of drive.rs. A tick of all live drives is these launches.
//
//   judge       a warp a drive     judges contact in the last tick
//   scan, ping  a warp a drive     casts this tick's rays, of the lidars and of the rest
//   absorb_*    a warp a drive     remembers their ranges
//   ask         a warp a drive     asks about each sector
//   sift        a thread a sector  lists the sectors that are not clear
//   infer       a thread a row     evaluates the rules
//   steer       a thread a drive   fuses the answers, and runs the policy
//   guard       a warp a drive     cuts the command
//   move        a thread a drive   moves the body, and judges its progress
//
// A clear sector always asks the same, so `ask_clear` and `infer` answer those once at the start.
// That does not hold for rules with other inputs. For them `ask` only keeps the sectors, and
// `consult`, with a thread for each row, stands in for `sift` and `infer`.
//
// Every kernel is told the places on the list that it is for. It skips drives that have ended.

#include "arena.cuh"

constexpr u32 THREADS = fuzzy::THREADS;

inline u32 thread_index() { return blockIdx.x * THREADS + threadIdx.x; }

extern "C" __global__ void __launch_bounds__(warp::LANES) start(Arena arena, u32 first, u32) {
    u32 number = arena.live[first + blockIdx.x].number;
    Drive& drive = arena.drive(first + blockIdx.x);
    const Trial& trial = arena.trials[number % arena.trial_count];
    Pose pose = arena.courses[trial.course].start;
    Memory memory = {arena.chassis, {}, arena.grid(first + blockIdx.x)};
    memory.reset(pose.frame());
    drive.hearing.heard_ms[warp::lane()] = Hearing::NEVER;
    if (warp::lane() > 0) return;
    drive.memory = memory.state;
    drive.trial = number % arena.trial_count;
    drive.course = trial.course;
    drive.program = number / arena.trial_count;
    drive.plant = {pose, trial.flaws.odometry_gain(trial.seed), trial.realism().slip(arena.chassis.motion)};
    drive.odometry = {pose.frame()};
    drive.odometry.update(drive.plant, arena.chassis, trial.realism());
    drive.is_bumping = 0;
    drive.sent = {};
    drive.stall = {};
    drive.policy = {};
    drive.judge = {{STOPPED, 0, 0.0f, infinity(), 0.0f, 0.0f, pose},
                   pose.position,
                   1e-3 * (trial.arming_tick * arena.tick_ms)};
}

// Here the places are those of the programs, twice over.
extern "C" __global__ void __launch_bounds__(THREADS) ask_clear(Arena arena, u32, u32 end) {
    u32 at = thread_index(), program = at / arena.width / 2, column = at % arena.width;
    if (at >= end * arena.width) return;
    Policy policy;
    policy.side = at / arena.width % 2 ? 1.0f : -1.0f;
    Sighting clear = arena.sector_inputs.sighting(arena.programs[program].ranges, arena.first_sector + column,
                                                  {{Range::CLEAR}}, policy.skew_rad());
    arena.open[at] = {arena.sector_inputs.row(clear.direction, clear.range), program,
                      arena.clear_answer(program, policy.side > 0.0f, column)};
    if (at == 0) {
        arena.answers[0] = Fusion::empty(arena.controls);
        *arena.open_count = end * arena.width;
    }
}

// What the sensors of this block's drive need, if it is at `body` at `time_s`.
Shooting shooting(const Arena& arena, const Drive& drive, Pose body, double time_s) {
    __shared__ Waiting waiting;
    extern __shared__ __align__(16) u32 rays[];
    const Trial& trial = arena.trials[drive.trial];
    return {{arena.atlas, arena.courses[drive.course].layout, time_s},
            body,
            trial.flaws,
            trial.realism(),
            waiting,
            rays};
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

// Calls `take` with each lidar, or each other sensor, that has shots in this tick, and with its ranges.
template <bool OF_LIDARS, class Take>
void each_due(const Arena& arena, const Drive& drive, Take take) {
#pragma unroll 1
    for (u32 index = 0; index < arena.sensor_count; index++) {
        const Sensor& sensor = arena.sensors[index];
        if ((sensor.kind == SensorKind::LIDAR) != OF_LIDARS) continue;
        Shots shots = sensor.shots(arena.now_ms(drive), arena.tick_ms);
        if (shots.first < shots.end) take(sensor, shots, arena.ranges_of(blockIdx.x) + sensor.first_range);
    }
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) scan(Arena arena, u32, u32) {
    if (arena.has_ended[blockIdx.x]) return;
    const Drive& drive = arena.drive(blockIdx.x);
    Shooting now = shooting(arena, drive, drive.plant.pose, 1e-3 * arena.now_ms(drive));
    const Layout& layout = now.world.layout;
    warp::prefetch(arena.atlas + layout.circles.first,
                   sizeof(float4) * (layout.circles.count + layout.sides.count));
    each_due<true>(arena, drive, [&](const Sensor& sensor, Shots shots, Range* ranges) {
        now.scan(sensor, shots.end, ranges);
    });
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) ping(Arena arena, u32, u32) {
    if (arena.has_ended[blockIdx.x]) return;
    const Drive& drive = arena.drive(blockIdx.x);
    Shooting now = shooting(arena, drive, drive.plant.pose, 1e-3 * arena.now_ms(drive));
    each_due<false>(arena, drive, [&](const Sensor& sensor, Shots shots, Range* ranges) {
        for (u32 shot = shots.first; shot < shots.end; shot++) {
            Range echo = now.ping(sensor, shot + 1, arena.chassis.footprint, drive.is_bumping);
            if (warp::lane() == 0) ranges[shot - shots.first] = echo;
        }
    });
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) absorb_scans(Arena arena, u32, u32) {
    __shared__ Workings workings;
    if (arena.has_ended[blockIdx.x]) return;
    Drive& drive = arena.drive(blockIdx.x);
    warp::prefetch(arena.ranges_of(blockIdx.x), arena.max_ranges * sizeof(Range));
    Memory memory = arena.memory(blockIdx.x);
    warp::prefetch(memory.grid.layers, sizeof(Marks));
    each_due<true>(arena, drive, [&](const Sensor& sensor, Shots, Range* ranges) {
        sectoring::absorb_scan({sensor.mounts[0].beams, drive.odometry.pose, ranges}, memory, workings);
        if (warp::lane() == 0) drive.hearing.heard_ms[sensor.first_mount] = arena.now_ms(drive);
    });
    warp::sync();
    if (warp::lane() == 0) drive.memory = memory.state;
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) absorb_echoes(Arena arena, u32, u32) {
    __shared__ Sight sight;
    if (arena.has_ended[blockIdx.x]) return;
    Drive& drive = arena.drive(blockIdx.x);
    Memory memory = arena.memory(blockIdx.x);
    each_due<false>(arena, drive, [&](const Sensor& sensor, Shots shots, Range* ranges) {
        for (u32 shot = shots.first; shot < shots.end; shot++) {
            Range range = ranges[shot - shots.first];
            if (range.bits == Range::UNKNOWN) continue;
            u32 member = shot % sensor.count;
            absorb_echo(sensor, member, range, drive.odometry.pose, memory, sight);
            if (warp::lane() == 0) drive.hearing.heard_ms[sensor.first_mount + member] = arena.now_ms(drive);
        }
    });
    warp::sync();
    if (warp::lane() == 0) drive.memory = memory.state;
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) ask(Arena arena, u32, u32) {
    __shared__ Nearest nearest;
    if (blockIdx.x == 0 && warp::lane() == 0) *arena.open_count = 0;
    if (arena.has_ended[blockIdx.x]) return;
    const Drive& drive = arena.drive(blockIdx.x);
    u32 marked = 0;
    for (u32 index = 0; index < arena.sensor_count; index++)
        marked |= (arena.sensors[index].kind != SensorKind::LIDAR) << index;
    Sector sector = sectoring::sector(drive.odometry.pose, arena.chassis.footprint, arena.grid(blockIdx.x),
                                      marked, nearest);
    if (arena.sectors) {
        if (warp::lane() < SECTORS) arena.sectors[blockIdx.x * SECTORS + warp::lane()] = sector;
        return;
    }
    Sighting seen = arena.sector_inputs.sighting(arena.programs[drive.program].ranges, warp::lane(), sector,
                                                 drive.policy.skew_rad());
    u32 column = warp::lane() - arena.first_sector,
        clear = arena.clear_answer(drive.program, drive.policy.side > 0.0f, column);
    u32 answer = !seen.is_asked ? 0 : seen.is_near ? arena.own_answer(blockIdx.x, column) : clear;
    float2 row = arena.sector_inputs.row(seen.direction, seen.range);
    if (column < arena.width)
        arena.questions[blockIdx.x * arena.width + column] = {row, drive.program, answer};
}

// A block takes one sector of many drives. Like rows then end up in the same warp of `infer`, where
// they fire the same rules.
extern "C" __global__ void __launch_bounds__(THREADS) sift(Arena arena, u32, u32 end) {
    __shared__ u32 count, first;
    u32 place = blockIdx.x / arena.width * THREADS + threadIdx.x, column = blockIdx.x % arena.width;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    Question question =
        place < end && !arena.has_ended[place] ? arena.questions[place * arena.width + column] : Question{};
    bool is_open = question.answer >= arena.own_answer(0, 0);
    u32 rank = is_open ? atomicAdd(&count, 1) : 0;
    __syncthreads();
    if (threadIdx.x == 0) first = atomicAdd(arena.open_count, count);
    __syncthreads();
    if (is_open) arena.open[first + rank] = question;
}

void infer(const Arena& arena, fuzzy::Scratch scratch) {
    for (u32 at = thread_index(); at < *arena.open_count; at += gridDim.x * THREADS) {
        const Question& question = arena.open[at];
        const fuzzy::Program program = arena.programs[question.program];
        arena.answers[question.answer] = Fusion::ask(arena.controls, program, scratch, &question.row.x);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 7) infer_shared(Arena arena, u32, u32) {
    extern __shared__ float shared[];
    infer(arena, {shared + threadIdx.x});
}

extern "C" __global__ void __launch_bounds__(THREADS) infer_spilled(Arena arena, u32, u32) {
    infer(arena, {arena.spill + (size_t)blockIdx.x * arena.spill_floats + threadIdx.x});
}

void consult(const Arena& arena, u32 end, fuzzy::Scratch scratch) {
    for (u32 at = thread_index(); at < end * arena.width; at += gridDim.x * THREADS) {
        u32 place = at / arena.width, column = at % arena.width;
        if (arena.has_ended[place]) continue;
        const Drive& drive = arena.drive(place);
        const fuzzy::Program program = arena.programs[drive.program];
        Query query = {arena.feeds, program.ranges, program.input_count, arena.sector_inputs};
        float row[MAX_INPUTS];
        bool is_asked = query.fill(row, arena.sectors + place * SECTORS, arena.first_sector + column,
                                   drive.policy.outlook(arena.situation(drive)));
        u32 own = arena.own_answer(place, column);
        arena.questions[at].answer = own;
        arena.answers[own] =
            is_asked ? Fusion::ask(arena.controls, program, scratch, row) : Fusion::empty(arena.controls);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) consult_shared(Arena arena, u32, u32 end) {
    extern __shared__ float shared[];
    consult(arena, end, {shared + threadIdx.x});
}

extern "C" __global__ void __launch_bounds__(THREADS) consult_spilled(Arena arena, u32, u32 end) {
    consult(arena, end, {arena.spill + (size_t)blockIdx.x * arena.spill_floats + threadIdx.x});
}

extern "C" __global__ void __launch_bounds__(THREADS) steer(Arena arena, u32, u32 end) {
    if (thread_index() >= end || arena.has_ended[thread_index()]) return;
    Drive& drive = arena.drive(thread_index());
    bool is_armed = drive.judge.report.ticks >= arena.trials[drive.trial].arming_tick;
    drive.sensor_age_ms =
        is_armed ? drive.hearing.age_ms(arena.sensors, arena.sensor_count, arena.now_ms(drive)) : infinity();
    if (drive.sensor_age_ms == infinity()) return;
    Fusion fusion = Fusion::empty(arena.controls);
    for (u32 column = 0; column < arena.width; column++)
        fusion.add(arena.answers[arena.questions[thread_index() * arena.width + column].answer]);
    drive.wanted = drive.policy.steer(arena.chassis, arena.controls, fusion, arena.situation(drive));
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 24) guard(Arena arena, u32, u32) {
    __shared__ GuardRoom room;
    Drive& drive = arena.drive(blockIdx.x);
    Memory memory = arena.memory(blockIdx.x);
    warp::prefetch(&drive.coverage, sizeof(Coverage));
    warp::prefetch(memory.grid.layers, sizeof(Marks));
    Commands sent = drive.sent;
    Motion motion = {drive.odometry.pose, drive.odometry.twist, 1e-3f * drive.sensor_age_ms};
    Twist wanted = drive.wanted;
    if (warp::any(arena.has_ended[blockIdx.x] || motion.sensor_age_s == infinity())) return;
    Stall stall = Guard{arena.chassis, sent, memory, room}.pass(wanted, motion);
    if (warp::lane() > 0) return;
    drive.memory = memory.state;
    drive.sent = sent;
    drive.stall = stall;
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
