package io.github.clickhouselock.examples.nightly;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** One node. Deploy as many as you like. */
@SpringBootApplication
public class NightlyApplication {
    public static void main(String[] args) {
        SpringApplication.run(NightlyApplication.class, args);
    }
}
