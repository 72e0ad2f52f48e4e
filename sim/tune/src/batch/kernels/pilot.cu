// From sectors to the command that the rules want. drive.cuh says how threads divide the work.

#include "drive.cuh"

// Here the places are those of the programs, twice over.
extern "C" __global__ void __launch_bounds__(THREADS) ask_clear(Arena arena, u32, u32 end) {
    u32 at = thread_index();
    if (at >= end * arena.width) return;
    arena.open[at] = {Sighting::clear(arena.first_sector + at % arena.width), 1 + at};
    if (at == 0) *arena.open_count = end * arena.width;
}

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) ask(Arena arena, u32, u32) {
    __shared__ Nearest nearest;
    if (blockIdx.x == 0 && warp::lane() == 0) {
        *arena.open_count = 0;
        arena.answers[0] = Fusion::empty(arena.controls);
    }
    if (arena.has_ended[blockIdx.x]) return;
    Drive& drive = arena.drive(blockIdx.x);
    Sector sector = own_sector(arena, drive, nearest);
    float age_s = 1e-3f * drive.hearing.age_ms(arena.sensors, arena.sensor_count, arena.now_ms(drive));
    Detail detail = sectoring::detail(sector, drive.odometry.pose.heading, age_s, arena.grid(blockIdx.x),
                                      marked_sensors(arena), nearest);
    if (arena.escape_stores && warp::lane() < SECTORS) {
        arena.escape_store(blockIdx.x).sectors[warp::lane()] = sector;
        arena.escape_store(blockIdx.x).are_moving[warp::lane()] = detail.is_moving();
        if (warp::lane() == 0) drive.policy.heed(drive.escape.detour(drive.odometry.pose));
    }
    if (arena.sectors && warp::lane() < SECTORS) arena.sectors[blockIdx.x * SECTORS + warp::lane()] = sector;
    u32 column = warp::lane() - arena.first_sector;
    if (column >= arena.width) return;
    Question question = {Sighting::clear(0), arena.own_answer(blockIdx.x, column)};
    const SectorInputs& inputs = arena.sector_inputs;
    if (inputs.direction != UNBOUND && !inputs.sight(arena.programs[drive.program].ranges, warp::lane(),
                                                     sector, detail, question.sighting)) {
        question.answer = 0;
    } else if (!arena.sectors && question.sighting.is_clear()) {
        question.answer = arena.clear_answer(drive.program, drive.policy.side > 0.0f, column);
    }
    arena.questions[blockIdx.x * arena.width + column] = question;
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
        const Question question = arena.open[at];
        // This undoes `clear_answer` or `own_answer`.
        u32 asker = (question.answer - 1) / arena.width, place = asker - 2 * arena.program_count,
            index = asker / 2;
        Policy policy;
        policy.side = asker % 2 ? 1.0f : -1.0f;
        Outlook outlook = {policy.skew_rad()};
        const Sector* sectors = nullptr;
        float speed = 0.0f, row[MAX_INPUTS];
        if (asker >= 2 * arena.program_count) {
            const Drive& drive = arena.drive(place);
            index = drive.program;
            speed = drive.odometry.twist.v;
            outlook = drive.policy.outlook(arena.situation(drive));
            sectors = arena.sectors + place * SECTORS;
        }
        const fuzzy::Program program = arena.programs[index];
        Query query = {arena.feeds, program.ranges, program.input_count};
        arena.answers[question.answer] = query.fill(row, question.sighting, sectors, speed, outlook)
                                             ? Fusion::ask(arena.controls, program, scratch, row)
                                             : Fusion::empty(arena.controls);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 7) infer_shared(Arena arena, u32, u32) {
    extern __shared__ float shared[];
    infer(arena, {shared + threadIdx.x});
}

extern "C" __global__ void __launch_bounds__(THREADS) infer_spilled(Arena arena, u32, u32) {
    infer(arena, {arena.spill + (size_t)blockIdx.x * arena.spill_floats + threadIdx.x});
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
