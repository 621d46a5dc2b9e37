//! The support strategies of ESConv (Liu et al. 2021).

use crate::label::label_enum;

label_enum! {
    /// What a supporter's turn sets out to do. The set is closed: these are ESConv's eight, whose
    /// spellings also parse.
    pub enum Strategy ("strategy", 8) {
        /// Asks about the situation or the feelings.
        Question = "question" | "questions",
        /// Says back what the seeker said, more briefly.
        Restatement = "restatement" | "restatement or paraphrasing" | "paraphrasing",
        /// Puts the seeker's feelings into words.
        Reflection = "reflection" | "reflection of feelings",
        /// Shares a similar experience or feeling.
        SelfDisclosure = "self_disclosure",
        /// Affirms the seeker's strengths, and reassures.
        Affirmation = "affirmation" | "affirmation and reassurance" | "approval and reassurance",
        /// Suggests what the seeker could do.
        Suggestion = "suggestion" | "providing suggestions" | "suggestions" | "direct guidance",
        /// Gives facts or resources.
        Information = "information",
        /// Greetings and anything else.
        Other = "other" | "others",
    }
}
