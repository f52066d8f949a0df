package io.github.clickhouselock.support;

import io.github.clickhouselock.sample.Sample;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** Starts other JVMs, walks a large matrix or waits out real time, and so runs only under {@code mvn -Pall}. */
@ExtendWith(Sample.class)
@Tag("slow")
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
public @interface Slow {}
