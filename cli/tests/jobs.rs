//! Jobs, on daemons that listen on loopback.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::ControlFlow;
use std::process::Command;

use serde_json::Value;
use sidestep_client::{Client, ClientError, Event, Failure, Job, JobStatus, Outcome};
use sidestep_protocol::jobs::{Submission, ToClient, ToDaemon};
use sidestep_protocol::operator::text;
use sidestep_protocol::{Deframer, State, encode};

use crate::support::{Folder, Running, eventually, wait_for};

const RULES: &str = include_str!("../../formats/tests/fixtures/rules-v1.toml");
const SMALL: &str = "--population 4 --drives 1 --count 5 --conditions clean";

/// A daemon, and a folder for its clients that it knows nothing of.
struct Bench {
    folder: Folder,
    daemon: Running,
    address: String,
    _home: Folder,
}

impl Bench {
    fn new(flags: &str) -> Self {
        let (home, folder) = (Folder::new(), Folder::new());
        home.write("key", "sixteen letters!\n");
        folder.write("rules.toml", RULES);
        folder.write("in.csv", "1,2\n3,4\n");
        let (daemon, address) = home.serve(flags);
        Self { folder, daemon, address, _home: home }
    }

    fn via(&self, words: &str) -> String {
        format!("{words} --via {}", self.address)
    }

    /// Starts a job that takes an hour. Returns its client, and the ID of its process.
    fn start_long_job(&mut self) -> (Running, String) {
        let words = format!("tune {SMALL} --seconds 3600 --out long.toml --backend cpu --json");
        let mut client = self.folder.spawn(&self.via(&words));
        let line = self.daemon.wait_for_log("(tune/3) runs as process");
        client.wait_for_log("tuning on cpu");
        (client, line.rsplit(' ').next().unwrap().into())
    }

    fn jobs(&self) -> Vec<JobStatus> {
        Client::connect(&self.address).unwrap().status().unwrap().jobs
    }

    fn submit(&self, job: Job) -> Result<Outcome, ClientError> {
        job.run(&self.address, |_| ControlFlow::Continue(()))
    }

    #[track_caller]
    fn assert_serves(&self) {
        self.folder.run(&self.via("eval rules.toml in.csv"), 0);
    }
}

fn evaluation(rows: &[f32]) -> Vec<u8> {
    postcard::to_extend(&(RULES, rows), Vec::new()).unwrap()
}

#[track_caller]
fn cause(result: Result<Outcome, ClientError>) -> Failure {
    match result {
        Err(ClientError::Job { cause, .. }) => cause,
        other => panic!("{other:?}"),
    }
}

/// The fields of a living process in `/proc`, from its state on.
fn process_fields(id: &str) -> Option<Vec<String>> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let fields: Vec<String> = stat.rsplit_once(") ")?.1.split(' ').map(String::from).collect();
    (fields[0] != "Z").then_some(fields)
}

fn await_death(id: &str) {
    eventually(|| process_fields(id).is_none().then_some(()));
}

#[test]
fn eval_prints_the_same_with_a_daemon() {
    let bench = Bench::new("");
    let folder = &bench.folder;
    folder.write("fan.fll", include_str!("../../formats/tests/fixtures/fan.fll"));
    folder.write("bad.csv", "1,2\n3,x\n");
    for (words, status) in [
        ("eval fan.fll in.csv --samples 77", 0),
        ("eval untuned in.csv --reducer nie-tan --backend reference --json", 0),
        ("eval untuned in.csv --columns fired,pull_left,fired", 0),
        ("eval untuned in.csv --columns nothing", 2),
        ("eval rules.toml bad.csv", 2),
    ] {
        assert_eq!(folder.run(&bench.via(words), status), folder.run(words, status), "{words}");
    }
    let (_, error) = folder.run(&bench.via("eval rules.toml in.csv --backend cuda"), 2);
    assert!(error.contains("NVIDIA"), "{error}");
}

#[test]
fn eval_writes_the_same_files_of_many_batches_with_a_daemon() {
    let bench = Bench::new("");
    let row = |at: u32| {
        format!("{},{}\n", at % 7, if at.is_multiple_of(999) { f32::NAN } else { 1e-4 * at as f32 })
    };
    bench.folder.write("long.csv", &String::from_iter((0..150_000).map(row)));
    for out in ["out.npy", "out.csv"] {
        let written = |words: &str| {
            bench.folder.write(out, "");
            bench.folder.run(words, 0);
            std::fs::read(bench.folder.path().join(out)).unwrap()
        };
        let words = format!("eval rules.toml long.csv --threads 1 --out {out}");
        assert!(written(&bench.via(&words)) == written(&words), "{words}");
    }
}

#[test]
fn tune_writes_the_same_rules_from_worlds_that_only_the_client_has() {
    let bench = Bench::new("");
    let folder = &bench.folder;
    folder.write("map.pgm", &format!("P2 40 40 255\n{}", "254 ".repeat(1600)));
    let map = "image: map.pgm\nresolution: 0.1\norigin: [0, 0, 0]\nnegate: 0\n";
    folder.write("map.yaml", &format!("{map}occupied_thresh: 0.65\nfree_thresh: 0.196\n"));
    let worlds = "--worlds map.yaml --pairs 5 --pair-length 2,3 --robot burger --seed 3";
    let tune = |words: &str| {
        let mut json: Value = serde_json::from_str(&folder.spawn(words).finish().1).unwrap();
        (json["seconds"], json["steps_per_s"]) = Default::default();
        let rules = folder.read("a.toml");
        std::fs::remove_file(folder.path().join("a.toml")).unwrap();
        (json, rules)
    };
    let words = format!("tune {SMALL} {worlds} --generations 2 --out a.toml --json");
    assert_eq!(tune(&bench.via(&words)), tune(&words));
}

#[test]
fn kmeans_finds_the_same_clusters_with_a_daemon() {
    let bench = Bench::new("");
    let fit = |words: &str| {
        let mut json = bench.folder.json(&format!("{words} --labels labels"), 0);
        json.as_object_mut().unwrap().retain(|name, _| !name.ends_with("_s"));
        (json, bench.folder.read("labels"))
    };
    let words = "kmeans --generate 200x3 -k 3..4 --seed 5";
    assert_eq!(fit(&bench.via(words)), fit(words));
    let words = "kmeans in.csv -k 0";
    let reason = bench.folder.run(words, 2).1.replace("error: in.csv: ", "");
    assert!(bench.folder.run(&bench.via(words), 2).1.ends_with(&reason), "{reason}");
}

#[test]
fn rbm_writes_the_same_files_with_a_daemon() {
    let bench = Bench::new("");
    bench.folder.write("labels", "4\n6\n");
    bench.folder.write("log.csv", "1,2\n1.5,nan\n1.2,inf\n");
    for (words, out) in [
        ("train in.csv --labels labels --epochs 3 --fine-epochs 3 --seed 2", "m"),
        ("train log.csv --scans --epochs 3", "sensors"),
        ("sample m --steps 9 --seed 3", "s.npy"),
        ("score m in.csv", "s.csv"),
        ("classify m in.csv", "found"),
    ] {
        let written = |words: &str| {
            bench.folder.write(out, "");
            bench.folder.run(words, 0);
            std::fs::read(bench.folder.path().join(out)).unwrap()
        };
        let words = format!("rbm {words} --out {out}");
        assert!(written(&bench.via(&words)) == written(&words), "{words}");
    }
}

#[test]
fn golomb_finds_the_same_rulers_with_a_daemon() {
    let bench = Bench::new("");
    let search = |words: &str| {
        let mut json = bench.folder.json(words, 0);
        json["seconds"].take();
        json
    };
    for words in
        ["golomb 7 --method exact", "golomb 5 --disjoint 2 --steps 1 --population 4 --seed 2"]
    {
        assert_eq!(search(&bench.via(words)), search(words), "{words}");
    }
}

#[test]
fn the_published_layout_of_eval_carries_many_chunks_each_way() {
    let bench = Bench::new("");
    let printed = bench.folder.json("eval rules.toml in.csv", 0);
    let input = evaluation(&[1.0, 2.0, 3.0, 4.0].repeat(100_000));
    let outcome = bench.submit(Job::new("eval/1", &input)).unwrap();
    let (estimates, fired): (Vec<[f32; 3]>, Vec<u32>) =
        postcard::from_bytes(&outcome.output).unwrap();
    let rows: Vec<Vec<f32>> = serde_json::from_value(printed["rows"].clone()).unwrap();
    assert_eq!((estimates.len(), fired.len()), (200_000, 200_000));
    for ((estimate, fired), row) in estimates.iter().zip(fired).zip(rows.iter().cycle()) {
        assert_eq!((&estimate[..], fired as f32), (&row[..3], row[3]));
    }
}

#[test]
fn ctrl_c_cancels_a_job_and_keeps_its_result_so_far() {
    let mut bench = Bench::new("");
    let (client, process) = bench.start_long_job();
    let niceness = |id: &str| process_fields(id).unwrap()[16].parse::<i32>().unwrap();
    assert_eq!(niceness(&process), 19.min(niceness("self") + 10));
    eventually(|| bench.jobs()[0].progress.as_ref()?.figure);
    let job = &bench.folder.json(&bench.via("status"), 0)["jobs"][0];
    assert!(job["kind"] == "tune/3" && job["state"] == "running", "{job}");

    client.interrupt();
    assert_eq!(serde_json::from_str::<Value>(&client.finish().1).unwrap()["interrupted"], true);
    bench.folder.run("eval long.toml in.csv", 0);
    assert!(bench.jobs().is_empty() && process_fields(&process).is_none());
}

#[test]
fn a_robot_drives_on_while_jobs_die_and_lose_their_clients() {
    let mut bench = Bench::new("--arm");
    let sim = format!("sim --connect {} --robot burger --wander --timeout 600", bench.address);
    let _robot = bench.folder.spawn(&sim);
    let before = wait_for(&bench.address, 1, |robot, _| robot.commands > 0).commands;

    let (mut client, process) = bench.start_long_job();
    let during = wait_for(&bench.address, 1, |robot, _| robot.commands > before + 3).commands;
    let kill = format!("kill -KILL {process}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(client.wait_for_log("the job's process died").contains("SIGKILL"));
    assert_eq!(client.finish().0, 2);

    let (client, process) = bench.start_long_job();
    drop(client);
    await_death(&process);
    bench.assert_serves();
    let robot = wait_for(&bench.address, 1, |robot, _| robot.commands > during + 3);
    assert_eq!(robot.reading.unwrap().state, State::Driving);
}

#[test]
fn a_job_dies_with_its_daemon() {
    let mut bench = Bench::new("");
    let (mut client, process) = bench.start_long_job();
    drop(bench.daemon);
    await_death(&process);
    client.wait_for_log("the daemon stopped answering");
    assert_eq!(client.finish().0, 2);
}

#[test]
fn the_queue_is_bounded_and_moves_up() {
    let mut bench = Bench::new("--job-queue 2");
    let (first, _) = bench.start_long_job();
    let input = evaluation(&[1.0, 2.0]);
    let job = Job::new("eval/1", &input);
    let give_up = |event: Event| {
        assert!(matches!(event, Event::Status(status) if status.ahead == 1), "{event:?}");
        ControlFlow::Break(())
    };
    assert_eq!(cause(job.run(&bench.address, give_up)), Failure::Cancelled);

    let mut second = bench.folder.spawn(&bench.via("eval rules.toml in.csv"));
    second.wait_for_log("at place 2");
    assert_eq!(cause(bench.submit(job)), Failure::Busy);
    drop(first);
    assert_eq!(second.finish(), (0, bench.folder.run("eval rules.toml in.csv", 0).0));
}

#[test]
fn a_job_that_is_too_large_unknown_or_malformed_is_refused() {
    let bench = Bench::new("--job-mib 1");
    let bytes = vec![0xff; (1 << 20) + 1];
    for (job, expected) in [
        (Job::new("eval/1", &bytes), Failure::TooLarge),
        (Job::new("eval/1", &bytes[1..]), Failure::Error),
        (Job::new("eval/1", &evaluation(&[1.0])), Failure::Error),
        (Job::new("eval-columns/1", &bytes[1..]), Failure::Error),
        (Job::new("eval-columns/1", &[&evaluation(&[])[..], &[0; 7]].concat()), Failure::Error),
        (Job::new("tune/3", &[]), Failure::Error),
        (Job::new("--help", &[]), Failure::Unsupported),
    ] {
        assert_eq!(cause(bench.submit(job)), expected, "{} bytes", job.input.len());
    }
    bench.assert_serves();
    let closed = Bench::new("--job-queue 0");
    assert!(closed.folder.run(&closed.via("eval untuned in.csv"), 2).1.contains("takes no jobs"));
}

#[test]
fn a_client_that_sends_more_than_it_stated_is_dismissed() {
    let bench = Bench::new("");
    let (mut stream, mut deframer) = (TcpStream::connect(&bench.address).unwrap(), Deframer::new());
    let mut job = Submission::default();
    (job.kind, job.bytes) = (text("eval/1"), 4);
    let opening = [ToDaemon::Hello, ToDaemon::Submit(job)].map(|message| encode(&message));
    stream.write_all(&opening.concat()).unwrap();
    let cause = loop {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        match deframer.next_frame(&mut &byte[..]).map(|frame| frame.unwrap().decode().unwrap()) {
            Some(ToClient::Ready) => {
                stream.write_all(&[&encode(&ToDaemon::Data(5))[..], b"12345"].concat()).unwrap();
            }
            Some(ToClient::Failed { cause, .. }) => break cause,
            _ => {}
        }
    };
    assert_eq!(cause, Failure::Client);
    bench.assert_serves();
}

#[test]
fn a_daemon_with_a_key_takes_jobs_only_from_those_who_know_it() {
    let bench = Bench::new("--key-file key");
    let (folder, eval) = (&bench.folder, bench.via("eval rules.toml in.csv"));
    assert!(folder.run(&eval, 2).1.contains("only with its key; name its key with --key-file"));
    for (key, status, words) in [
        ("sixteen letters?", 2, "the key is not the daemon's"),
        ("fifteen letters", 2, "mine: a key needs 16 bytes"),
        ("sixteen letters!\r\n", 0, ""),
    ] {
        folder.write("mine", key);
        let (_, error) = folder.run(&format!("{eval} --key-file mine"), status);
        assert!(error.contains(words), "{error}");
    }
    // The missing port would keep it from listening, even if the want of a key did not.
    assert!(
        folder.run("serve --port missing --listen 0.0.0.0:0", 2).1.contains("needs a shared key")
    );
}

#[test]
fn a_fleet_can_be_measured_beside_a_job() {
    let words = format!(
        "bench fleet --robots 1 --seconds 1 --json -- tune {SMALL} --seconds 3600 --out a.toml"
    );
    let folder = Folder::new();
    let json: Value = serde_json::from_str(&folder.spawn(&words).finish().1).unwrap();
    assert!(json["job_share"] == 1.0 && json["readings"].as_u64() > Some(0), "{json}");
    let (_, error) = folder.run("bench fleet --robots 1 -- eval missing.toml", 2);
    assert!(error.contains("the job failed"), "{error}");
}
