// The twin of environments.rs, with the other kernels of drive.cuh. A step is these launches.
//
//   act                 a warp a drive     takes the action, or begins the next episode
//   guard, walk, move, judge               skip a drive that has just begun
//   settle              a thread a drive   writes the result
//   gather, scan, ping, absorb_*
//   observe             a warp a drive     writes the observation
//
// Each drive keeps its place on the list, and has the trial of that number.

#include "drive.cuh"

inline float distance_to_goal_m(const Arena& arena, const Drive& drive) {
    const Course& course = arena.courses[drive.course];
    return course.has_goal ? (course.goal - drive.plant.pose.position).norm() : 0.0f;
}

inline float share_of(float action, float top) {
    return isnan(action) ? 0.0f : body::clamp(action, 1.0f) * top;
}

extern "C" __global__ void __launch_bounds__(warp::LANES) act(Arena arena, u32, u32) {
    const Exchange& exchange = arena.exchange;
    Episode& episode = exchange.episodes[blockIdx.x];
    Drive& drive = arena.drive(blockIdx.x);
    if (warp::any(exchange.seeds || episode.is_over)) {
        if (warp::lane() == 0) {
            episode = exchange.seeds ? Episode{exchange.seeds[blockIdx.x], 0}
                                     : Episode{episode.seed, episode.number + 1};
            u32 key = hash(episode.seed, episode.number), course = hash(key, 0) % exchange.course_count;
            arena.trials[blockIdx.x] = {course, hash(key, 1), arena.courses[course].timeout_s, 0,
                                        exchange.flaws[hash(key, 2) % exchange.flaw_count]};
            arena.has_ended[blockIdx.x] = 1;
        }
        warp::sync();
        begin(arena, blockIdx.x);
        exchange.latest[blockIdx.x * MAX_MOUNTS + warp::lane()] = {Range::UNKNOWN};
        return;
    }
    if (warp::lane() > 0) return;
    const float* action = exchange.actions + 2 * blockIdx.x;
    drive.wanted = {share_of(action[0], arena.chassis.base.top.v),
                    share_of(action[1], arena.chassis.base.top.w)};
    if (exchange.is_guarded) {
        drive.sensor_age_ms = drive.hearing.age_ms(arena.sensors, arena.sensor_count, arena.now_ms(drive));
    } else {
        drive.sent.push(drive.wanted);
    }
    episode.before_m = distance_to_goal_m(arena, drive);
}

extern "C" __global__ void __launch_bounds__(THREADS) settle(Arena arena, u32, u32 end) {
    u32 place = thread_index();
    if (place >= end) return;
    Episode& episode = arena.exchange.episodes[place];
    const Drive& drive = arena.drive(place);
    bool has_moved = drive.judge.report.ticks > 0;
    episode.is_over = has_moved && arena.has_ended[place];
    arena.has_ended[place] = 0;
    Outcome outcome = episode.is_over ? arena.reports[place].outcome : STOPPED;
    float reached = outcome == REACHED, collided = outcome == COLLIDED;
    float gain_m = has_moved ? episode.before_m - distance_to_goal_m(arena, drive) : 0.0f;
    Pose pose = drive.plant.pose;
    float result[RESULTS] = {gain_m + END_REWARD * (reached - collided),
                             reached + collided,
                             float(outcome == TIMEOUT),
                             reached,
                             collided,
                             float(drive.course),
                             pose.position.x,
                             pose.position.y,
                             pose.yaw};
    for (u32 index = 0; index < RESULTS; index++)
        arena.exchange.results[place * RESULTS + index] = result[index];
}

// The bits of a clear beam and of one with no return are those of huge distances.
inline float metres_of(Range range, float max_m) {
    return range.bits == Range::UNKNOWN ? UNKNOWN_M : fminf(range.metres(), max_m);
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) observe(Arena arena, u32, u32) {
    __shared__ Nearest nearest;
    const Exchange& exchange = arena.exchange;
    const Drive& drive = arena.drive(blockIdx.x);
    float* observation = exchange.observations + (size_t)blockIdx.x * exchange.width;
    if (warp::lane() == 0) {
        const Course& course = arena.courses[drive.course];
        Point goal = course.has_goal ? drive.odometry.pose.to_inner(course.goal) : Point{};
        float first[FIRST_RANGE] = {goal.x, goal.y, drive.odometry.twist.v, drive.odometry.twist.w};
        for (u32 index = 0; index < FIRST_RANGE; index++) observation[index] = first[index];
    }
    observation += FIRST_RANGE;
    if (exchange.has_sectors) {
        Sector sector = own_sector(arena, drive, nearest);
        if (warp::lane() < SECTORS)
            observation[warp::lane()] = metres_of(sector.range, exchange.max_ranges_m[0]);
        return;
    }
    Range* latest = exchange.latest + blockIdx.x * MAX_MOUNTS;
    each_due<false>(arena, drive, [&](const Sensor& sensor, Shots shots, Range* ranges) {
        for (u32 shot = shots.first; shot < shots.end && warp::lane() == 0; shot++)
            latest[sensor.first_mount + shot % sensor.count] = ranges[shot - shots.first];
    });
    warp::sync();
    for (u32 index = 0, first = 0; index < arena.sensor_count; index++) {
        const Sensor& sensor = arena.sensors[index];
        bool is_lidar = sensor.kind == SensorKind::LIDAR;
        const Range* ranges =
            is_lidar ? arena.ranges_of(blockIdx.x) + sensor.first_range : latest + sensor.first_mount;
        u32 count = is_lidar ? sensor.fan.rays : sensor.count;
        for (u32 at = warp::lane(); at < count; at += warp::LANES)
            observation[first + at] = metres_of(ranges[at], exchange.max_ranges_m[first]);
        first += count;
    }
}
