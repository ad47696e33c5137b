import { defineConfig } from "@playwright/test";
import base from "./playwright.config";

export default defineConfig(base, { testDir: "speed", workers: 1, reporter: "dot" });
