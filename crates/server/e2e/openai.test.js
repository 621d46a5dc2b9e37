// OpenAI's own clients, unchanged. HEARKEN_PYTHON is a Python that has the package openai.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import OpenAI from "openai";
import { serve } from "./server.js";

const server = await serve("--api-key", "secret");
after(server.stop);
const baseURL = `${server.url}/v1`;
const client = new OpenAI({ baseURL, apiKey: "secret" });
const request = {
  model: "hearken",
  seed: 1,
  messages: [
    { role: "system", content: "Be kind." },
    {
      role: "user",
      content: [
        { type: "text", text: "My bike was stolen from outside work." },
      ],
    },
  ],
};

test("Node: a whole reply, a stream and the stream helper agree", async () => {
  const whole = await client.chat.completions.create(request);
  const { content } = whole.choices[0].message;
  assert.match(content, /\w+ \w+/);
  assert.equal(whole.hearken.ai_generated, true);
  let streamed = "";
  for await (const chunk of await client.chat.completions.create({
    ...request,
    stream: true,
  })) {
    streamed += chunk.choices[0].delta.content ?? "";
  }
  assert.equal(streamed, content);
  const joined = await client.chat.completions
    .stream({ ...request, stream_options: { include_usage: true } })
    .finalChatCompletion();
  assert.deepEqual(
    [joined.choices[0].message.content, joined.usage],
    [content, whole.usage],
  );
});

test("Node: models and errors", async () => {
  assert.deepEqual(
    (await client.models.list()).data.map(({ id }) => id),
    ["hearken"],
  );
  await assert.rejects(client.chat.completions.create({ ...request, n: 99 }), {
    status: 400,
    param: "n",
  });
  await assert.rejects(
    new OpenAI({ baseURL, apiKey: "wrong" }).models.list(),
    OpenAI.AuthenticationError,
  );
});

test("Python", () => {
  const env = {
    ...process.env,
    OPENAI_BASE_URL: baseURL,
    OPENAI_API_KEY: "secret",
    NO_PROXY: "127.0.0.1",
  };
  execFileSync(
    process.env.HEARKEN_PYTHON ?? "python3",
    [`${import.meta.dirname}/test_openai.py`],
    { env },
  );
});
