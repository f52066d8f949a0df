/** Spring Boot auto-configuration, and the lock as a registry for Spring Integration. */
@NullMarked
package io.github.clickhouselock.spring;

import org.jspecify.annotations.NullMarked;
