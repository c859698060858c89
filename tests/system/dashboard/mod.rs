//! The dashboard, mounted in a small shop that is having a bad night.

mod api;
mod browser;
mod shop;

const TOKEN: &str = "0123456789abcdef";
