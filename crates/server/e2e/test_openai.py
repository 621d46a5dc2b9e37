"""OpenAI's Python client, against the server that openai.test.js starts."""

import unittest

import openai

REQUEST = {
    "model": "hearken",
    "seed": 1,
    "messages": [
        {"role": "developer", "content": "Be kind."},
        {"role": "user", "content": "I passed my driving test at last!"},
    ],
}


class Client(unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(openai.OpenAI())

    def test_a_whole_reply_and_a_stream_agree(self):
        whole = self.client.chat.completions.create(**REQUEST, n=2)
        # The client itself does not check what it is sent against its types.
        openai.types.chat.ChatCompletion.model_validate(whole.to_dict())
        texts = ["", ""]
        for chunk in self.client.chat.completions.create(**REQUEST, n=2, stream=True):
            openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())
            texts[chunk.choices[0].index] += chunk.choices[0].delta.content or ""
        self.assertEqual(texts, [choice.message.content for choice in whole.choices])
        self.assertEqual(whole.hearken["text"], texts[0])

    def test_the_stream_helper_gets_a_referral(self):
        messages = [{"role": "user", "content": "I want to end my life."}]
        with self.client.chat.completions.stream(
            model="hearken", messages=messages, extra_body={"country": "US"}
        ) as stream:
            self.assertIn(
                "988", stream.get_final_completion().choices[0].message.content
            )

    def test_models_and_errors(self):
        self.assertEqual(self.client.models.retrieve("hearken").id, "hearken")
        with self.assertRaises(openai.NotFoundError):
            self.client.chat.completions.create(**{**REQUEST, "model": "other"})
        with self.assertRaises(openai.BadRequestError) as caught:
            self.client.chat.completions.create(**REQUEST, temperature=9)
        self.assertEqual(caught.exception.param, "temperature")


if __name__ == "__main__":
    unittest.main()
