// Whole drives: the twin of drive.rs. A tick of all live drives is seven launches.
//
//   scan, ping  a warp a drive     judges contact in the last tick, and casts this one's rays
//   absorb_*    a warp a drive     remembers the ranges, and asks about each sector
//   sift        a thread a sector  lists the sectors that are not clear
//   infer       a thread a row     evaluates the rules
//   steer       a thread a drive   fuses the answers, and runs the policy
//   guard       a warp a drive     cuts the command
//   move        a thread a drive   moves the body, and judges its progress
//
// A clear sector always asks the same, so `ask_clear` and `infer` answer those once at the start.
// That does not hold for rules with other inputs. For them `absorb_*` only keeps the sectors, and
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
    Guard::start(arena.chassis, drive.memory, pose.frame());
    drive.sensors.clear();
    if (warp::lane() > 0) return;
    drive.trial = number % arena.trial_count;
    drive.course = trial.course;
    drive.program = number / arena.trial_count;
    drive.plant = {pose, trial.flaws.odometry_gain(trial.seed)};
    drive.odometry = {pose.frame()};
    drive.odometry.update(drive.plant, arena.chassis.base);
    drive.guard = {};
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

// Finishes judging the last tick, and reports the drive if it is over.
bool has_just_ended(const Arena& arena, const Drive& drive, const World& world) {
    const Course& course = arena.courses[drive.course];
    const Chassis& chassis = arena.chassis;
    u32 ticks = drive.judge.report.ticks;
    float closing_m = (chassis.base.top.v + course.movers_speed) * chassis.tick_s;
    bool touched = ticks > 0 && world.touched(chassis.footprint, drive.passed, arena.steps, arena.step_s,
                                              1e-3 * ((ticks - 1) * arena.tick_ms), closing_m);
    bool seems_there =
        course.has_goal && (course.goal - drive.odometry.pose.origin).norm() <= course.within_m;
    if (!warp::any(touched || seems_there || drive.judge.report.outcome != STOPPED)) return false;
    if (warp::lane() == 0) {
        Report& report = arena.reports[arena.live[blockIdx.x].number] = drive.judge.report;
        if (touched) report.outcome = COLLIDED;
        arena.has_ended[blockIdx.x] = 1;
    }
    return true;
}

template <bool IS_LIDAR>
void take_shots(const Arena& arena) {
    __shared__ float4 waiting[warp::LANES];
    extern __shared__ __align__(16) float rays[];
    Drive& drive = arena.drive(blockIdx.x);
    warp::prefetch(drive.passed, sizeof(Drive) - sizeof(LocalGrid));
    u32 now_ms = drive.judge.report.ticks * arena.tick_ms;
    const Layout layout = arena.courses[drive.course].layout;
    if (warp::any(arena.has_ended[blockIdx.x])) return;
    World world = {arena.atlas, layout, 1e-3 * now_ms};
    warp::prefetch(arena.atlas + layout.circles.first,
                   sizeof(float4) * (layout.circles.count + layout.sides.count));
    if (has_just_ended(arena, drive, world)) return;
    const Trial& trial = arena.trials[drive.trial];
    Shooting now = {arena.sensor, world, drive.plant.pose, trial.flaws, trial.seed, waiting, rays};
    drive.sensors.take<IS_LIDAR>(now, now_ms, arena.ranges_of(blockIdx.x));
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) scan(Arena arena, u32, u32) {
    take_shots<true>(arena);
}
extern "C" __global__ void __launch_bounds__(warp::LANES, 32) ping(Arena arena, u32, u32) {
    take_shots<false>(arena);
}

template <bool IS_LIDAR>
void absorb(const Arena& arena) {
    __shared__ Workings workings;
    if (blockIdx.x == 0 && warp::lane() == 0) *arena.open_count = 0;
    Drive& drive = arena.drive(blockIdx.x);
    warp::prefetch(arena.ranges_of(blockIdx.x), arena.sensor.max_ranges * sizeof(Range));
    warp::prefetch(&drive, sizeof(Drive));
    if (warp::any(arena.has_ended[blockIdx.x])) return;
    u32 now_ms = drive.judge.report.ticks * arena.tick_ms;
    Absorbing now = {arena.sensor, arena.chassis.footprint,     drive.odometry.pose,
                     now_ms,       arena.ranges_of(blockIdx.x), drive.memory,
                     workings};
    IS_LIDAR ? drive.sensors.absorb_scan(now) : drive.sensors.absorb_echoes(now);
    Sector sector = drive.sensors.sectoring.sector(now.body, now.footprint,
                                                   IS_LIDAR ? nullptr : &drive.memory, workings.nearest);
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

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) absorb_scan(Arena arena, u32, u32) {
    absorb<true>(arena);
}
extern "C" __global__ void __launch_bounds__(warp::LANES, 32) absorb_echoes(Arena arena, u32, u32) {
    absorb<false>(arena);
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
    u32 now_ms = drive.judge.report.ticks * arena.tick_ms;
    bool is_armed = drive.judge.report.ticks >= arena.trials[drive.trial].arming_tick;
    drive.sensor_age_ms = is_armed ? drive.sensors.age_ms(arena.sensor, now_ms) : infinity();
    if (drive.sensor_age_ms == infinity()) return;
    Fusion fusion = Fusion::empty(arena.controls);
    for (u32 column = 0; column < arena.width; column++)
        fusion.add(arena.answers[arena.questions[thread_index() * arena.width + column].answer]);
    drive.wanted = drive.policy.steer(arena.chassis, arena.controls, fusion, arena.situation(drive));
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) guard(Arena arena, u32, u32) {
    __shared__ Stops stops;
    Drive& drive = arena.drive(blockIdx.x);
    warp::prefetch(&drive.memory, sizeof(LocalGrid));
    GuardState state = drive.guard;
    Motion motion = {drive.odometry.pose, drive.odometry.twist, 1e-3f * drive.sensor_age_ms};
    Twist wanted = drive.wanted;
    if (warp::any(arena.has_ended[blockIdx.x] || motion.sensor_age_s == infinity())) return;
    Guard{arena.chassis, state, drive.memory, stops}.pass(wanted, motion);
    if (warp::lane() == 0) drive.guard = state;
}

extern "C" __global__ void __launch_bounds__(THREADS) move(Arena arena, u32, u32 end) {
    if (thread_index() >= end || arena.has_ended[thread_index()]) return;
    Drive& drive = arena.drive(thread_index());
    const Trial trial = arena.trials[drive.trial];
    const Course course = arena.courses[drive.course];
    Plant plant = drive.plant;
    Judge judge = drive.judge;
    Report& report = judge.report;
    Twist command = drive.guard.sent.newest[0];
    report.swerving += fabsf(command.w - drive.odometry.twist.w);
    plant.command(arena.chassis.base, command);
    for (u32 step = 0; step < arena.steps; step++) {
        plant.advance(arena.chassis, trial.flaws.brakes, arena.step_s);
        drive.passed[step] = plant.pose.frame();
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
    drive.odometry.update(plant, arena.chassis.base);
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
