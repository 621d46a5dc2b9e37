pub mod commonsense;
