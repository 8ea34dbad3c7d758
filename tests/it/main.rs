//! Drives the built binary against real git and loopback servers. Every model reply here is scripted.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a panic is how a test fails")]

mod bad_input;
mod bench;
mod budgets;
mod claude_code;
mod commands;
mod control_ref;
mod doctor;
mod documents;
mod doubts;
mod evidence;
mod existing_labs;
mod first_release;
mod follow_ups;
mod gitea;
mod huge_files;
#[cfg(target_os = "linux")]
mod hunt;
mod install;
mod journal;
mod landing;
mod leases;
#[cfg(feature = "local")]
mod local_model;
mod logging;
mod mcp;
mod model_replies;
mod notices;
mod packages;
mod provider_habits;
mod providers;
mod replies;
mod report;
mod repositories;
mod requests;
mod research_loop;
mod review;
mod rewrites;
mod saved_files;
mod scale;
#[cfg(target_os = "linux")]
mod scripts;
mod search;
mod secrets;
mod setup;
mod simulation;
mod site;
mod solve;
mod solve_benchmark;
mod solve_tests;
mod steering;
mod structure;
mod support;
mod tools;
mod trail;
mod tutorial;
mod verify;
mod watch;
mod workflow;
