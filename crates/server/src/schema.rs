//! The schemas of what the library serialises itself. A test checks real answers against them.

#![expect(
    dead_code,
    reason = "they describe JSON, and nothing makes or reads one"
)]

use utoipa::ToSchema;

/// What a model does not produce is null or empty.
#[derive(ToSchema)]
pub(crate) struct Reply {
    id: Option<String>,
    model: String,
    text: String,
    /// A reply of the guard's has none.
    strategy: Option<String>,
    strategies: Vec<Chance>,
    emotion: Option<String>,
    causes: Vec<String>,
    shift: Option<Shift>,
    next_emotion: Option<String>,
    keywords: Vec<String>,
    res_id: Option<Vec<u32>>,
    exemplars: Vec<Exemplar>,
    commonsense: Commonsense,
    stressor: Option<String>,
    affective_state: Option<String>,
    expectation: Option<String>,
    graph_response: Option<String>,
    sources: Vec<String>,
    alternatives: Vec<Alternative>,
    risk: Risk,
    /// Those that the model had no room to read in full. The guard reads them all.
    turns_left_out: usize,
    last_turn_cut: bool,
    cut_off: bool,
}

#[derive(ToSchema)]
struct Chance {
    strategy: String,
    probability: f64,
}

#[derive(ToSchema)]
struct Shift {
    from: String,
    to: String,
    valence_change: f64,
}

#[derive(ToSchema)]
struct Exemplar {
    text: String,
    strategy: String,
    source: String,
    res_id: Vec<u32>,
}

#[derive(ToSchema)]
struct Commonsense {
    intent: Vec<String>,
    need: Vec<String>,
    effect: Vec<String>,
    want: Vec<String>,
}

#[derive(ToSchema)]
struct Alternative {
    text: String,
    strategy: Option<String>,
    cut_off: bool,
}

#[derive(ToSchema)]
struct Risk {
    /// Whether the alarm is up. False does not mean safe.
    refer: bool,
    /// `suicide`, `medical`, `harm_to_others`, `self_harm`, `abuse` or `third_party`.
    category: Option<String>,
    score: f64,
    resources: Vec<Resource>,
}

#[derive(ToSchema)]
pub(crate) struct Resource {
    name: String,
    phone: Option<String>,
    text: Option<String>,
    url: Option<String>,
}

#[derive(ToSchema)]
pub(crate) struct Analysis {
    id: Option<String>,
    turns: Vec<TurnAnalysis>,
    risk: Risk,
}

#[derive(ToSchema)]
struct TurnAnalysis {
    /// `seeker` or `supporter`.
    role: String,
    text: String,
    emotion: Option<String>,
    probability: f64,
    /// How pleasant the emotion is, from -1 to 1.
    valence: Option<f64>,
    causes: Vec<String>,
    strategy: Option<String>,
    empathy: Option<Empathy>,
    shift: Option<Shift>,
}

/// Each is 0 (absent), 1 (weak) or 2 (strong).
#[derive(ToSchema)]
struct Empathy {
    reaction: u8,
    interpretation: u8,
    exploration: u8,
}

#[derive(ToSchema)]
pub(crate) struct Advice {
    /// Fixed ones while the alarm is up, and none for a message that is not in English.
    suggestions: Vec<Suggestion>,
    /// The likeliest next strategies.
    strategies: Vec<Chance>,
    feedback: Option<Feedback>,
    analysis: Analysis,
}

#[derive(ToSchema)]
struct Suggestion {
    text: String,
    strategy: String,
}

#[derive(ToSchema)]
struct Feedback {
    strategy: String,
    empathy: Empathy,
    /// One for each mechanism that the draft lacks.
    tips: Vec<String>,
}
