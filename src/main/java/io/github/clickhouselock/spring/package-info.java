/** Spring Boot auto-configuration. Applications use it through properties only. */
@NullMarked
package io.github.clickhouselock.spring;

import org.jspecify.annotations.NullMarked;
