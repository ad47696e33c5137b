#![cfg(test)]

mod api;
mod app;
mod cli;
mod doors;
mod sign_in;
