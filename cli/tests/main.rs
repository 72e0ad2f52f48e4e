//! This crate's tests, as one binary so that it is linked only once.

mod among_people;
mod bind;
mod commands;
mod comparing;
mod firmware;
mod fleet;
mod jobs;
mod linux;
mod lookahead;
mod manual;
mod missions;
mod page;
mod processes;
mod recording;
mod replay;
mod support;
mod tune;
mod upkeep;
