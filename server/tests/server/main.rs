#![cfg(test)]

mod acting;
mod api;
mod app;
mod cli;
mod cli_insight;
mod cli_run;
mod doors;
mod sign_in;
