// The body of a request to each API, in the types that its vendor publishes.

import type { MessageCreateParamsStreaming } from "@anthropic-ai/sdk/resources/messages/messages";
import type { Content, GenerationConfig, Tool } from "@google/genai";
import type { ChatRequest$Outbound } from "@openrouter/sdk/models/chatrequest";
import type { ChatCompletionCreateParamsStreaming as GroqRequest } from "groq-sdk/resources/chat/completions";
import type { ChatRequest } from "ollama";
import type { ChatCompletionCreateParamsStreaming } from "openai/resources/chat/completions";
import type { ResponseCreateParamsStreaming } from "openai/resources/responses/responses";

export type Anthropic = MessageCreateParamsStreaming;
export type Vertex = Omit<Anthropic, "model"> & { anthropic_version: "vertex-2023-10-16" };
export type Chat = ChatCompletionCreateParamsStreaming;
export type Responses = ResponseCreateParamsStreaming;
export type Groq = GroqRequest;
export type OpenRouter = ChatRequest$Outbound;
export type Ollama = ChatRequest;

// Google's SDK has a type for each of these, and puts the body together itself.
export interface Gemini {
  contents: Content[];
  systemInstruction?: Content;
  tools?: Tool[];
  generationConfig?: GenerationConfig;
}
