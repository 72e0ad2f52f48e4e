// From sectors to the command that the rules want. drive.cuh says how threads divide the work.

#include "drive.cuh"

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

extern "C" __global__ void __launch_bounds__(warp::LANES, 32) ask(Arena arena, u32, u32) {
    __shared__ Nearest nearest;
    if (blockIdx.x == 0 && warp::lane() == 0) *arena.open_count = 0;
    if (arena.has_ended[blockIdx.x]) return;
    const Drive& drive = arena.drive(blockIdx.x);
    Sector sector = own_sector(arena, drive, nearest);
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
